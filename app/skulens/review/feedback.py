"""Feedback: a crop becomes a reference of the SKU that a person says it shows, or waits for an operator to agree."""

import io
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import select, update

from skulens.catalogue.changes import read_rows
from skulens.catalogue.edits import Author, Edit
from skulens.catalogue.pictures import EncoderOf
from skulens.catalogue.references import Details, Filed, OnStored, add_references, show_filed
from skulens.catalogue.schemas import AddedReferences, Kind
from skulens.catalogue.skus import find_sku, require_sku
from skulens.catalogue.tables import VECTOR_TYPE, ReferenceRow
from skulens.core.database import Database, now
from skulens.core.problems import Conflict, Invalid
from skulens.lookup.crops import parse_box
from skulens.outcomes.service import Answered, record_check
from skulens.receipts.service import Receipt
from skulens.recognition.live import Live
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Context, Query
from skulens.review.queue import read_crops
from skulens.review.retention import CROP_IDS, group_of, key_of, shown_filename, store_proposal
from skulens.review.schemas import FeedbackAnswer, FeedbackForm, Resolution
from skulens.review.tables import CropRow
from skulens.storage import FileStore, content_hash
from skulens.vision import ImageError
from skulens.vision.crops import REFERENCE_SIDE, save_boxes
from skulens.vision.cutouts import read_cutout
from skulens.web.callers import Caller
from skulens.web.uploads import Upload, image_problem, uploads


class FeedbackCrop(NamedTuple):
    """A crop to add, with what `group_of` and `key_of` give for it, and what the service had said of it."""

    image: Upload
    group: str
    key: str
    answered: Answered | None = None


class Feedback:
    """The service that makes references of looked-up crops."""

    def __init__(self, db: Database, files: FileStore, encoder_of: EncoderOf, live: Live) -> None:
        self._db = db
        self._live = live
        self._add_references = partial(add_references, db, files, encoder_of)

    def on_image(self, caller: Caller, receipt: Receipt, form: FeedbackForm) -> FeedbackAnswer:
        """Add an uploaded crop, or a box on an uploaded photo, to a SKU. From a field key, propose that."""
        (image,) = uploads([form.image])
        photo, box = content_hash(image.file), parse_box(form.box) if form.box else None
        if box:
            image = Upload(image.filename, io.BytesIO(_saved(image, box, lossless=True)))
        crop = FeedbackCrop(image, group_of(photo), key_of(photo, box))
        if not caller.is_operator:
            return self.propose(caller, crop, form.sku, form.name, receipt)

        def keep(edit: Edit, _filed: object, added: AddedReferences) -> None:
            receipt.keep(edit.session, FeedbackAnswer(**dict(added)))

        crop = crop._replace(answered=self._answered(crop))
        return FeedbackAnswer(**dict(self.add(caller, [crop], form.sku, form.name, on_stored=keep)))

    def on_kept(self, caller: Caller, receipt: Receipt, body: Resolution) -> AddedReferences:
        """Add crops from the review queue to a SKU, all or none. One that has become its reference already stays."""
        rows = read_crops(self._db, body.crops, or_resolved=True)
        code, name = _destination(body, rows)
        with self._db.read() as session:
            sku, ids = find_sku(session, code), [row.reference_id for row in rows]
            references = {each["id"]: each for each in read_rows(session, ReferenceRow, ReferenceRow.id.in_(ids))}
        done = {row: Filed(references[row.reference_id], False) for row in rows if row.reference_id in references}
        for row, (reference, _) in done.items():
            if sku is None or reference["sku_id"] != sku.id:
                raise _resolved_otherwise(row)
        waiting = [row for row in rows if row not in done]

        def answer(change: str | None) -> AddedReferences:
            return show_filed([done[row] for row in rows], sku.code if sku else code, change)

        def keep(edit: Edit, filed: Sequence[Filed], added: AddedReferences) -> None:
            for row, each in zip(waiting, filed, strict=True):
                became = edit.session.scalar(select(CropRow.reference_id).where(CropRow.id == row.id))
                if became not in (None, row.reference_id, each.values["id"]):  # someone else was quicker
                    raise _resolved_otherwise(row)
                done[row] = each
            receipt.keep(edit.session, answer(added.change))

        if not waiting:
            return answer(None)
        return answer(self.add(caller, list(map(_crop_of, waiting)), code, name, on_stored=keep).change)

    def add(
        self, caller: Caller, crops: Sequence[FeedbackCrop], code: str, name: str | None, *, on_stored: OnStored
    ) -> AddedReferences:
        """Add crops to the SKU `code` as store pictures, all or none, and take them from any other SKU.

        `on_stored` is as for `add_references`.
        """

        def settle(edit: Edit, filed: Sequence[Filed], added: AddedReferences) -> None:
            on_stored(edit, filed, added)
            for crop, (reference, created) in zip(crops, filed, strict=True):
                resolved = update(CropRow).values(reference_id=reference["id"], resolved_at=now())
                edit.session.execute(resolved.where(CropRow.sha256 == crop.key))
                record_check(edit.session, crop.key, crop.answered if created else None, reference["sku_id"])

        images = [(crop.image, Details(Kind.STORE, crop.group, crop_key=crop.key)) for crop in crops]
        return self._add_references(Author(caller.name), code=code, name=name, images=images, on_stored=settle)

    def propose(
        self, caller: Caller, crop: FeedbackCrop, code: str, name: str | None, receipt: Receipt | None = None
    ) -> FeedbackAnswer:
        """Put a crop into the review queue with what the caller says it shows. The catalogue stays as it is."""
        with self._db.read() as session:
            sku = find_sku(session, code) if name else require_sku(session, code, remedy="Send a `name` to propose it.")
        model, query = self._look_up(crop.image)
        assert query.embedding is not None
        row = CropRow(sha256=crop.key, filename=shown_filename(crop.image), group=crop.group, model=model)
        row.status, row.sku_id = (
            query.verdict.status,
            next((int(each.sku) for each in query.shortlist.candidates), None),
        )
        row.vector, row.image = query.embedding.astype(VECTOR_TYPE).tobytes(), _saved(crop.image, None, lossless=False)
        row.proposed_sku, row.proposed_name, row.proposed_by = (
            sku.code if sku else code,
            None if sku else name,
            caller.name,
        )
        with self._db.write(exclusive=True) as session:
            answer = FeedbackAnswer(references=[], change=None, review=CROP_IDS.show(store_proposal(session, row)))
            return receipt.keep(session, answer, status=202) if receipt else answer

    def _answered(self, crop: FeedbackCrop) -> Answered | None:
        """Return a crop's answer from the review queue, or else the one that it gets before it becomes a reference."""
        with self._db.read() as session:
            if kept := session.scalar(select(CropRow).where(CropRow.sha256 == crop.key)):
                return _kept_answer(kept)
        _, query = self._look_up(crop.image)
        return next((Answered(query.verdict.status, each.sku) for each in query.shortlist.candidates), None)

    def _look_up(self, image: Upload) -> tuple[str, Query]:
        """Recognise a crop, and return the encoder's id with the query."""

        def look_up(model: str, context: Context) -> tuple[str, Query]:
            assert context.encoder
            try:
                query = Query.from_cutout(read_cutout(image.file, context.encoder.bundle.input_size))
            except ImageError as error:
                raise image_problem(image, error) from error
            return model, recognise([query], context)[0]

        return self._live.run(look_up)


def _destination(body: Resolution, rows: Sequence[CropRow]) -> tuple[str, str | None]:
    """Return the SKU that crops go to, and a name if it may be created. Proposals supply what the body omits."""
    proposed = {row.proposed_sku for row in rows}
    code = body.sku or (proposed.pop() if len(proposed) == 1 else None)
    if code is None:
        raise Invalid("invalid_request", "sku: it can be left out only for crops that all propose the same one.")
    return code, body.name or next((row.proposed_name for row in rows if row.proposed_sku == code), None)


def _resolved_otherwise(row: CropRow) -> Conflict:
    detail = f"{CROP_IDS.show(row.id)} has been filed under another SKU. Move that reference, or undo that change."
    return Conflict("crop_resolved", detail, crops=[CROP_IDS.show(row.id)])


def _saved(image: Upload, box: Sequence[float] | None, *, lossless: bool) -> bytes:
    try:
        return save_boxes(image.file, [box], max_side=REFERENCE_SIDE, lossless=lossless)[0]
    except ImageError as error:
        raise image_problem(image, error) from error


def _crop_of(row: CropRow) -> FeedbackCrop:
    return FeedbackCrop(Upload(row.filename, io.BytesIO(row.image)), row.group, row.sha256, _kept_answer(row))


def _kept_answer(row: CropRow) -> Answered | None:
    return Answered(row.status, row.sku_id) if row.sku_id else None
