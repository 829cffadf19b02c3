"""Embeddings of unlabelled store photos, from a dataset or from the review queue."""

import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
from sqlalchemy import select, update

from skulens.catalogue.tables import VECTOR_TYPE
from skulens.core import limits
from skulens.core.archives import Archive, open_archive
from skulens.core.database import Database
from skulens.jobs.context import Context, Report
from skulens.matching.references import Floats
from skulens.review.retention import count_crops, is_waiting
from skulens.review.tables import CropRow
from skulens.vision import Encoder, ImageError, read_crop
from skulens.vision.crops import Crop
from skulens.vision.decoder import MAX_BYTES

_MAX_SAMPLE = 300  # a larger sample gains nothing
_BATCH_SIZE = 32


def from_review(db: Database, model: str, encoder: Callable[[], Encoder] | None) -> list[Floats]:
    """Return embeddings of the newest crops in the review queue.

    A crop that was kept under another model is embedded anew, or left out if there is no `encoder`.
    """
    with db.read() as session:
        newest = select(CropRow).where(is_waiting(session)).order_by(CropRow.id.desc()).limit(_MAX_SAMPLE)
        rows = session.scalars(newest).all()
        others = [row.image for row in rows if encoder and row.model != model]
    vectors: list[Floats] = [np.frombuffer(row.vector, VECTOR_TYPE) for row in rows if row.model == model]
    return [*vectors, *_embed(encoder(), others)] if encoder and others else vectors


def from_dataset(context: Context, file: str, encoder: Encoder, report: Report) -> list[Floats]:
    """Return embeddings of a random sample of the pictures in a dataset's ZIP.

    The ZIP passed its checks when it was uploaded, so only the sample is read.
    """

    def crops(archive: Archive) -> Iterator[Crop]:
        entries = [path for path, entry in archive.entries.items() if entry.file_size <= MAX_BYTES]
        for i, entry in enumerate(random.Random(0).sample(entries, len(entries))):
            report(min(i / min(len(entries), _MAX_SAMPLE), 1), "Embedding store photos")
            with suppress(ImageError):
                yield read_crop(archive.read(entry), encoder.bundle.input_size)

    lost = "The ZIP of the dataset that store_photos names is lost. Upload it again, or name another."
    packed = context.lend_upload(file, Path("store-photos.zip"), if_lost=lost)
    with open_archive(packed, max_bytes=limits.DATASET_UNPACKED_BYTES) as archive:
        return list(encoder.embed(islice(crops(archive), _MAX_SAMPLE)))


def embed_review_crops(context: Context, model: str, encoder: Callable[[], Encoder], report: Report) -> None:
    """Embed anew the crops in the review queue that were kept under another model."""
    stale = CropRow.model != model
    with context.db.read() as session:
        total = count_crops(session, stale)
    batch = select(CropRow.id, CropRow.image).where(stale).limit(_BATCH_SIZE)
    for done in range(0, total, _BATCH_SIZE):
        report(done / total, "Embedding the crops that wait for review")
        with context.db.read() as session:
            rows = session.execute(batch.where(is_waiting(session))).all()
        vectors = _embed(encoder(), [row.image for row in rows])
        with context.claim.writing() as session:
            for row, vector in zip(rows, vectors, strict=True):
                session.execute(update(CropRow).filter_by(id=row.id).values(model=model, vector=vector.tobytes()))


def _embed(encoder: Encoder, images: list[bytes]) -> Floats:
    return encoder.embed(read_crop(image, encoder.bundle.input_size) for image in images).astype(VECTOR_TYPE)
