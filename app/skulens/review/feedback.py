"""Feedback: a crop becomes a reference of the SKU that a person says it shows."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import delete, select

from skulens.catalogue.references import OnStored, add_references
from skulens.catalogue.schemas import AddedReferences, Kind
from skulens.catalogue.state import Edit
from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.core.database import Database
from skulens.lookup.crops import parse_box
from skulens.outcomes.service import Answered, record_check
from skulens.recognition.live import Live
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Context, Query
from skulens.review.queue import read_crops
from skulens.review.retention import group_of, key_of
from skulens.review.schemas import Resolution
from skulens.review.tables import CropRow
from skulens.storage import FileStore, content_hash
from skulens.vision import Encoder, ImageError
from skulens.vision.crops import REFERENCE_SIDE, save_boxes
from skulens.vision.cutouts import read_cutout
from skulens.web.uploads import Upload, image_problem


class FeedbackCrop(NamedTuple):
    """A crop to add, with what `group_of` and `key_of` give for it, and what the service had said of it."""

    image: Upload
    group: str
    key: str
    answered: Answered | None = None


class Feedback:
    """The service that makes references of looked-up crops."""

    def __init__(self, db: Database, files: FileStore, encoder_of: Callable[[str], Encoder], live: Live) -> None:
        self._db = db
        self._live = live
        self._add_references = partial(add_references, db, files, encoder_of)

    def on_image(self, image: Upload, *, box: str | None, code: str, name: str | None) -> AddedReferences:
        """Add an uploaded crop, or a box on an uploaded photo, to the SKU `code`."""
        photo = content_hash(image.file)
        parsed = parse_box(box) if box else None
        if parsed:
            try:
                (content,) = save_boxes(image.file, [parsed], max_side=REFERENCE_SIDE, lossless=True)
            except ImageError as error:
                raise image_problem(image, error) from error
            image = Upload(image.filename, io.BytesIO(content))
        key = key_of(photo, parsed)
        return self.add([FeedbackCrop(image, group_of(photo), key, self._answered(image, key))], code, name)

    def on_kept(self, body: Resolution) -> AddedReferences:
        """Add crops from the review queue to a SKU, all or none."""
        rows = read_crops(self._db, body.crops)
        crops = [
            FeedbackCrop(Upload(row.filename, io.BytesIO(row.image)), row.group, row.sha256, _kept_answer(row))
            for row in rows
        ]
        return self.add(crops, body.sku, body.name)

    def add(
        self, crops: Sequence[FeedbackCrop], code: str, name: str | None, *, on_stored: OnStored = lambda *_: None
    ) -> AddedReferences:
        """Add crops to the SKU `code` as store pictures, all or none. `on_stored` is as for `add_references`."""

        def settle(edit: Edit, index: int, row: ReferenceRow, created: bool) -> None:
            """Take the crop out of the queue, and delete the references that earlier feedback made of it."""
            crop = crops[index]
            if created:
                row.kind, row.group, row.crop_key = Kind.STORE, crop.group, crop.key
            earlier = select(ReferenceRow, SkuRow).join(SkuRow).where(ReferenceRow.crop_key == crop.key)
            for reference, sku in edit.session.execute(earlier.where(ReferenceRow.id != row.id)).all():
                edit.changed(sku)
                edit.session.delete(reference)
            edit.session.execute(delete(CropRow).where(CropRow.sha256 == crop.key))
            record_check(edit.session, crop.key, crop.answered if created else None, row.sku_id)
            on_stored(edit, index, row, created)

        images = [crop.image for crop in crops]
        return self._add_references(code=code, images=images, name=name, on_stored=settle)

    def _answered(self, image: Upload, key: str) -> Answered | None:
        """Return a crop's answer from the review queue, or else the one that it gets before it becomes a reference."""
        with self._db.read() as session:
            kept = session.scalar(select(CropRow).where(CropRow.sha256 == key))

        def look_up(_model: str, context: Context) -> Answered | None:
            assert context.encoder
            try:
                query = Query.from_cutout(read_cutout(image.file, context.encoder.bundle.input_size))
            except ImageError as error:
                raise image_problem(image, error) from error
            recognise([query], context)
            return next((Answered(query.verdict.status, each.sku) for each in query.shortlist.candidates), None)

        return _kept_answer(kept) if kept else self._live.run(look_up)


def _kept_answer(row: CropRow) -> Answered | None:
    return Answered(row.status, row.sku_id) if row.sku_id else None
