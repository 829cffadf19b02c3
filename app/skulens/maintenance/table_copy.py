"""Every table from one database into another, of either kind."""

from sqlalchemy import Connection, Table, text

from skulens.calibration.tables import CalibrationRow
from skulens.catalogue import tables as catalogue
from skulens.datasets.tables import DatasetRow
from skulens.jobs.tables import JobRow, LogRow
from skulens.keys.tables import KeyRow, SessionRow
from skulens.registry.tables import ModelRow, ScoreRow
from skulens.review.tables import CropRow

_ROWS = [
    *(catalogue.CatalogueRow, catalogue.ChangeRow, catalogue.SkuRow, catalogue.ReferenceRow, catalogue.EmbeddingRow),
    *(catalogue.AssortmentRow, catalogue.MemberRow, KeyRow, SessionRow, JobRow, LogRow, DatasetRow),
    *(ModelRow, ScoreRow, CalibrationRow, CropRow),
]
TABLES = [row.metadata.tables[row.__tablename__] for row in _ROWS]  # each after those that it refers to

_AT_A_TIME = 500


def copy_tables(source: Connection, target: Connection) -> None:
    """In place of what `target` holds. Both have this release's schema."""
    for table in reversed(TABLES):
        target.execute(table.delete())
    for table in TABLES:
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
