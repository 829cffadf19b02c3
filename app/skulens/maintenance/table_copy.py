"""Copying every table from one database into another, each of them SQLite or PostgreSQL."""

from sqlalchemy import Connection, Table, text

from skulens.core import database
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
            _set_last_id(target, table, max(_last_id(source, table), _last_id(target, table)))


def _last_id(connection: Connection, table: Table) -> int:
    """Return the highest id that a table has ever given out, or 0."""
    query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    if connection.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    return int(connection.scalar(text(query), {"name": table.name}) or 0)


def _set_last_id(connection: Connection, table: Table, last: int) -> None:
    parameters = {"name": table.name, "last": last}
    if last and connection.dialect.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), parameters)
        connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), parameters)
    elif last:
        connection.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), parameters)
