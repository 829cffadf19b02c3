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
from skulens.jobs.context import Context, JobFailed, Report
from skulens.matching.references import Floats
from skulens.review.retention import count_crops, unexpired
from skulens.review.tables import CropRow
from skulens.vision import Encoder, ImageError, read_crop
from skulens.vision.crops import Crop
from skulens.vision.decoder import MAX_BYTES

_SAMPLE = 300  # more gain nothing
_AT_A_TIME = 32


def from_review(db: Database, model: str, encoder: Callable[[], Encoder] | None) -> list[Floats]:
    """Without `encoder`, crops that were kept under another model are passed over."""
    with db.read() as session:
        newest = select(CropRow).where(unexpired(session)).order_by(CropRow.id.desc()).limit(_SAMPLE)
        rows = session.scalars(newest).all()
        others = [row.image for row in rows if encoder and row.model != model]
    vectors: list[Floats] = [np.frombuffer(row.vector, VECTOR_TYPE) for row in rows if row.model == model]
    return [*vectors, *_embed(encoder(), others)] if encoder and others else vectors


def from_dataset(context: Context, file: str, encoder: Encoder, report: Report) -> list[Floats]:
    """The ZIP passed its checks when it was uploaded. Only the sample is read."""

    def crops(archive: Archive) -> Iterator[Crop]:
        entries = [path for path, entry in archive.entries.items() if entry.file_size <= MAX_BYTES]
        for i, entry in enumerate(random.Random(0).sample(entries, len(entries))):
            report(min(i / min(len(entries), _SAMPLE), 1), "Embedding store photos")
            with suppress(ImageError):
                yield read_crop(archive.read(entry), encoder.bundle.input_size)

    try:
        context.files.lend(file, packed := Path("store-photos.zip"))
    except FileNotFoundError:
        detail = "The ZIP of the dataset that store_photos names is lost. Upload it again, or name another."
        raise JobFailed("upload_lost", detail) from None
    with open_archive(packed, max_bytes=limits.DATASET_UNPACKED_BYTES) as archive:
        return list(encoder.embed(islice(crops(archive), _SAMPLE)))


def embed_review_crops(context: Context, model: str, encoder: Callable[[], Encoder], report: Report) -> None:
    """Those that were kept under another model."""
    with context.db.read() as session:
        total = count_crops(session, stale := CropRow.model != model)
    for done in range(0, total, _AT_A_TIME):
        report(done / total, "Embedding the crops that wait for review")
        with context.db.read() as session:
            rows = session.execute(
                select(CropRow.id, CropRow.image).where(stale, unexpired(session)).limit(_AT_A_TIME)
            ).all()
        vectors = _embed(encoder(), [image for _, image in rows])
        with context.claim.writing() as session:
            for (number, _), vector in zip(rows, vectors, strict=True):
                session.execute(
                    update(CropRow).where(CropRow.id == number).values(model=model, vector=vector.tobytes())
                )


def _embed(encoder: Encoder, images: list[bytes]) -> Floats:
    return encoder.embed(read_crop(image, encoder.bundle.input_size) for image in images).astype(VECTOR_TYPE)
