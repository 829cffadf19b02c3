"""The references' appearances, which the second look compares. They are derived from the pictures."""

from collections.abc import Collection

from sqlalchemy import exists, select

from skulens.catalogue.tables import AppearanceRow, ReferenceRow
from skulens.core.database import Database, chunks

UNDESCRIBED = select(ReferenceRow.id, ReferenceRow.sha256).where(
    ~exists().where(AppearanceRow.reference_id == ReferenceRow.id)
)

_APPEARANCES = select(AppearanceRow.reference_id, AppearanceRow.record)


def read_appearances(db: Database, references: Collection[int]) -> dict[int, bytes]:
    """Return the appearances of those of these references that have one, by id."""
    with db.read() as session:
        queries = (_APPEARANCES.where(AppearanceRow.reference_id.in_(ids)) for ids in chunks(list(references)))
        return {number: record for query in queries for number, record in session.connection().execute(query)}
