"""The keeping of unsure crops for review: the queue's settings, what enters it, and what expires."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial
from itertools import groupby

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from skulens.catalogue.tables import VECTOR_TYPE, ReferenceRow
from skulens.core import limits
from skulens.core.database import Database, count_rows, now
from skulens.core.ids import Ids
from skulens.core.problems import Conflict
from skulens.core.text import printable
from skulens.lookup.service import UnsureCrop
from skulens.review.schemas import Queue, QueueUpdate
from skulens.review.tables import CropRow, ReviewSettingsRow
from skulens.storage import content_hash
from skulens.vision.crops import Box, save_boxes
from skulens.web.uploads import Upload

log = logging.getLogger(__name__)

CROP_IDS = Ids("crop", "crop")

_MAX_SIDE = 512  # of a kept crop, in pixels
IS_PROPOSAL = CropRow.proposed_sku.is_not(None)
_IS_FILED = exists().where(ReferenceRow.id == CropRow.reference_id)
_IS_KEEPING = select(ReviewSettingsRow.id).where(ReviewSettingsRow.limit > 0)


def read_choices(session: Session) -> ReviewSettingsRow:
    """Return the one row of the operator's choices."""
    return session.get_one(ReviewSettingsRow, 1)


def group_of(photo_sha256: str) -> str:
    """Return the group of the references that are cut from one looked-up photo."""
    return f"lookup {photo_sha256[:16]}"


def key_of(photo_sha256: str, box: Box | None) -> str:
    """Return the hash that identifies a crop by its photo and its box."""
    return hashlib.sha256(f"{photo_sha256} {[float(number) for number in box or ()]}".encode()).hexdigest()


def unexpired(session: Session) -> ColumnElement[bool]:
    """Return the condition that a kept crop has not expired. A proposal does not while it waits."""
    oldest = now() - timedelta(days=read_choices(session).days)
    return (func.coalesce(CropRow.resolved_at, CropRow.created_at) > oldest) | (
        IS_PROPOSAL & CropRow.resolved_at.is_(None)
    )


def is_waiting(session: Session) -> ColumnElement[bool]:
    """Return the condition that a kept crop has neither expired nor become a reference."""
    return unexpired(session) & ~_IS_FILED


def shown_filename(image: Upload) -> str:
    """Return the name under which a crop of an upload is listed."""
    return printable(image.filename)[: limits.NAME_LENGTH]


def count_crops(session: Session, *only: ColumnElement[bool]) -> int:
    """Return how many waiting crops meet the conditions."""
    return count_rows(session, select(CropRow.id).where(is_waiting(session), *only))


def keep_unsure(db: Database, model: str, crops: Sequence[UnsureCrop]) -> None:
    """Queue as many of the crops as there is room for, each once, and set their results' `review` ids.

    A database error is only logged, so that it does not fail the lookup.
    """
    try:
        if not db.first(_IS_KEEPING):
            return
        photos = {image: content_hash(image.file) for image in {crop.image for crop in crops}}
        keys = [key_of(photos[crop.image], crop.result.box) for crop in crops]
        with db.read() as session:
            room, row_ids = _room(session), _row_ids(session, keys)
        new = [crop for crop, key in zip(crops, keys, strict=True) if key not in row_ids][:room]
        if new:
            row_ids |= _store(db, _make_rows(model, new, photos))
        for crop, key in zip(crops, keys, strict=True):
            row_id = row_ids.get(key)
            crop.result.review = CROP_IDS.show(row_id) if row_id else None
    except SQLAlchemyError as error:
        log.error("Crops could not be kept for review: %s", getattr(error, "orig", error))


def store_proposal(session: Session, row: CropRow) -> int:
    """Queue a proposal, in place of anything that the queue holds of the same crop, and return its row id."""
    if count_crops(session, IS_PROPOSAL, CropRow.sha256 != row.sha256) >= limits.PROPOSALS:
        raise Conflict(
            "too_many_proposals", f"{limits.PROPOSALS:,} proposals wait for review. Ask an operator to look."
        )
    if earlier := session.scalar(select(CropRow).where(CropRow.sha256 == row.sha256)):
        row.id, row.reference_id, row.resolved_at = earlier.id, None, None
    row = session.merge(row)
    session.flush()
    return row.id


def get_queue(db: Database) -> Queue:
    """Return the queue's settings, and how many crops are waiting."""
    with db.read() as session:
        return Queue.from_row(
            read_choices(session), crops=count_crops(session), proposals=count_crops(session, IS_PROPOSAL)
        )


def update_queue(db: Database, *, body: QueueUpdate) -> Queue:
    """Change the settings that are given, and return the queue.

    A lower limit deletes nothing: the queue takes no more until it is below the limit.
    """
    with db.write() as session:
        choices = read_choices(session)
        for name, value in body.model_dump(exclude_unset=True).items():
            setattr(choices, name, value)
    return get_queue(db)


def delete_expired(db: Database) -> None:
    """Delete the crops that have expired. With none, no write lock is taken."""
    with db.read() as session:
        expired = session.scalar(select(CropRow.id).where(~unexpired(session)).limit(1))
    if expired:
        with db.write() as session:
            session.execute(delete(CropRow).where(~unexpired(session)))


def _room(session: Session) -> int:
    """Return how many more crops the queue takes."""
    return max(read_choices(session).limit - count_crops(session, ~IS_PROPOSAL), 0)


def _row_ids(session: Session, keys: Sequence[str]) -> dict[str, int | None]:
    """Return the row ids of those of these crops that are kept, by key. One that is resolved has None."""
    kept = select(CropRow.sha256, CropRow.id, _IS_FILED).where(CropRow.sha256.in_(keys), unexpired(session))
    return {key: None if is_filed else row_id for key, row_id, is_filed in session.execute(kept)}


def _make_rows(model: str, crops: Sequence[UnsureCrop], photos: Mapping[Upload, str]) -> list[CropRow]:
    """Cut out the crops' pictures, decoding each photo once, and return their unsaved rows."""
    rows = []
    for image, of_image in groupby(crops, lambda crop: crop.image):
        batch, photo = list(of_image), photos[image]
        pictures = save_boxes(image.file, [crop.result.box for crop in batch], max_side=_MAX_SIDE, lossless=False)
        new_row = partial(CropRow, filename=shown_filename(image), group=group_of(photo), model=model)
        for (_, result, embedding, first), picture in zip(batch, pictures, strict=True):
            vector = embedding.astype(VECTOR_TYPE).tobytes()
            key = key_of(photo, result.box)
            rows.append(new_row(sha256=key, status=result.status, sku_id=first, vector=vector, image=picture))
    return rows


def _store(db: Database, rows: list[CropRow]) -> dict[str, int | None]:
    """Add the rows that are still new and still fit. Return the row ids of all that are now queued, by key."""
    with db.write(exclusive=True) as session:
        session.execute(delete(CropRow).where(~unexpired(session)))
        row_ids = _row_ids(session, [row.sha256 for row in rows])
        new = list({row.sha256: row for row in rows if row.sha256 not in row_ids}.values())[: _room(session)]
        session.add_all(new)
        session.flush()
        return row_ids | {row.sha256: row.id for row in new}
