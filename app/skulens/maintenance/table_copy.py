"""Every table from one database into another, of either kind."""

from sqlalchemy import Connection, Table, text

from skulens.core import database
from skulens.server.subjects import SUBJECTS

_AT_A_TIME = 500


def owned_tables() -> list[Table]:
    """Return the tables that the subjects declare, each after those that it refers to."""
    names = {row.__tablename__ for subject in SUBJECTS for row in subject.tables}
    return [table for table in database.Table.metadata.sorted_tables if table.name in names]


def copy_tables(source: Connection, target: Connection) -> None:
    """In place of what `target` holds. Both have this release's schema."""
    for table in reversed(owned_tables()):
        target.execute(table.delete())
    for table in owned_tables():
        for rows in source.execute(table.select().execution_options(yield_per=_AT_A_TIME)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
        if table.dialect_options["sqlite"]["autoincrement"]:  # a deleted row's id stays used
            _set_last_id(target, table, max(_last_id(source, table), _last_id(target, table)))


def _last_id(connection: Connection, table: Table) -> int:
    query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    if connection.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    return int(connection.scalar(text(query), {"name": table.name}) or 0)


def _set_last_id(connection: Connection, table: Table, last: int) -> None:
    statements = ["SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"]
    if connection.dialect.name == "sqlite":
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :name",
            "INSERT INTO sqlite_sequence VALUES (:name, :last)",
        ]
    for statement in statements if last else ():
        connection.execute(text(statement), {"name": table.name, "last": last})
