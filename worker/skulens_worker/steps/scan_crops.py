"""The products of recent scans, as unlabelled pictures to distil on."""

from contextlib import suppress
from hashlib import sha256
from itertools import groupby
from pathlib import Path

import numpy as np
from sqlalchemy import select

from skulens.core.problems import NotFound
from skulens.jobs.context import Context, Report
from skulens.matching.references import Floats
from skulens.scans.photos import group_of, open_photo
from skulens.scans.tables import ITEM_IDS, VECTOR_TYPE, ItemEmbeddingRow, ItemRow, PhotoRow
from skulens.vision.crops import save_boxes
from skulens_training.embedding.data.folders import Picture

MAX_CROPS = 20_000

_SIDE = 256  # pixels, at most


def read_scan_crops(context: Context, teacher: str, report: Report) -> tuple[list[Picture], dict[str, Floats]]:
    """Return the newest items whose photos are kept, and by their SHA-256 the embeddings that `teacher` has made."""
    by_teacher = (ItemEmbeddingRow.item_id == ItemRow.id) & (ItemEmbeddingRow.model == teacher)
    on_photo = (PhotoRow.scan_id == ItemRow.scan_id) & (PhotoRow.number == ItemRow.photo)
    query = select(PhotoRow, ItemRow.id, ItemRow.box, ItemEmbeddingRow.vector).join_from(ItemRow, PhotoRow, on_photo)
    query = query.outerjoin(ItemEmbeddingRow, by_teacher).where(PhotoRow.file.is_not(None))
    with context.db.read() as session:
        rows = session.execute(query.order_by(ItemRow.id.desc()).limit(MAX_CROPS)).all()
    pictures, known = dict[str, Picture](), dict[str, Floats]()
    for photo, own in groupby(rows, lambda row: row[0]):
        report(len(pictures) / len(rows), "Cutting out the products of recent scans")
        items = list(own)
        with suppress(FileNotFoundError, NotFound):  # the scan has been deleted or cleared since
            boxes = [item.box for item in items]
            files = save_boxes(open_photo(context.files, photo), boxes, max_side=_SIDE, lossless=False)
            for item, file in zip(items, files, strict=True):
                key, name = sha256(file).hexdigest(), Path(ITEM_IDS.show(item.id))
                pictures[key] = Picture(name, None, "train", group_of(photo), key, cut=memoryview(file))
                if item.vector:
                    known[key] = np.frombuffer(item.vector, VECTOR_TYPE).astype(np.float32)
    return list(pictures.values()), known
