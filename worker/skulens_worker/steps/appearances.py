"""Giving an appearance to each reference that lacks one, while the catalogue goes on changing."""

import logging
from functools import partial

from sqlalchemy import insert

from skulens.catalogue.appearances import UNDESCRIBED
from skulens.catalogue.state import lock_catalogue
from skulens.catalogue.tables import AppearanceRow, ReferenceRow
from skulens.core.database import count_rows
from skulens.jobs.context import Context, Report
from skulens.matching.second_look.appearance import describe
from skulens.storage import FileStore, picture_name
from skulens.vision import ImageError, read_crop
from skulens_worker.steps.prefetch import read_ahead

log = logging.getLogger(__name__)

_PAGE = 512  # references in a transaction
_CROP_SIZE = 224


def describe_references(context: Context, report: Report) -> None:
    """Describe the references that have no appearance, in one pass. One whose picture is lost goes without.

    Each page is committed by itself, so a job that is cut short loses a page at most.
    """
    with context.db.read() as session:
        total = count_rows(session, UNDESCRIBED)
    after = lost = 0
    for done in range(0, total, _PAGE):
        report(done / total, f"Preparing the second look, {done:,} of {total:,} references")
        with context.db.read() as session:
            query = UNDESCRIBED.where(ReferenceRow.id > after).order_by(ReferenceRow.id).limit(_PAGE)
            page = dict(session.execute(query).all())
        described = zip(page, read_ahead(partial(_describe, context.files), list(page.values())), strict=True)
        records = {number: record for number, record in described if record}
        after, lost = max(page, default=after), lost + len(page) - len(records)
        with context.claim.writing() as session:
            lock_catalogue(session)  # a reference may have been deleted meanwhile, or described by another job
            remaining = session.scalars(UNDESCRIBED.where(ReferenceRow.id.in_(records))).all()
            if rows := [{"reference_id": number, "record": records[number]} for number in remaining]:
                session.execute(insert(AppearanceRow), rows)
    if lost:
        log.warning("References whose pictures cannot be read: %d. `skulens doctor --deep` names them.", lost)


def _describe(files: FileStore, sha256: str) -> bytes | None:
    try:
        return describe(read_crop(files.read(picture_name(sha256)), _CROP_SIZE))
    except (FileNotFoundError, ImageError):
        return None
