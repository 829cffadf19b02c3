"""Copying every table from one database into another, each of them SQLite or PostgreSQL."""

from sqlalchemy import Connection, Table

from skulens.core import database
from skulens.core.database import last_id, set_last_id
from skulens.server.subjects import SUBJECTS

_BATCH_SIZE = 500


def owned_tables() -> list[Table]:
    """Return the tables that the subjects declare, each after those that it refers to."""
    names = {row.__tablename__ for subject in SUBJECTS for row in subject.tables}
    return [table for table in database.Table.metadata.sorted_tables if table.name in names]


def copy_tables(source: Connection, target: Connection) -> None:
    """Replace the rows of `target` with those of `source`. Both must have this release's schema."""
    for table in reversed(owned_tables()):
        target.execute(table.delete())
    for table in owned_tables():
        for rows in source.execute(table.select().execution_options(yield_per=_BATCH_SIZE)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
        if table.dialect_options["sqlite"]["autoincrement"]:  # a deleted row's id stays used
            set_last_id(target, table.name, max(last_id(source, table.name), last_id(target, table.name)))
