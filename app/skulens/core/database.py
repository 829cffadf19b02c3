"""Connections, transactions and migrations. Leaving a `write()` block is the only commit."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Any, ClassVar, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Session

from skulens.core.problems import SetupError

T = TypeVar("T")

_MIGRATIONS = "skulens_migrations:"


def now() -> datetime:
    """Return the current time in UTC."""
    return datetime.now(UTC)


class UtcTime(sa.TypeDecorator[datetime]):
    """A column of times that are stored as UTC and given their zone back, as SQLite forgets time zones."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Table(DeclarativeBase):
    """The base class of every table."""

    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        int: sa.BigInteger().with_variant(sa.Integer(), "sqlite"),  # 64 bits on both; SQLite numbers only an INTEGER
        str: sa.Text(),
        datetime: UtcTime(),
        list[str]: sa.JSON(),
        dict[str, str]: sa.JSON(),
        dict[str, Any]: sa.JSON(),
    }


OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)  # failures that may pass

# Without this SQLite gives a deleted row's id to the next row, and an old id would name something else.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class Database:
    """A pool of connections to SQLite or PostgreSQL."""

    def __init__(self, url: str) -> None:
        self._writer = _create_engine(url)
        snapshot = {"begin": "BEGIN"} if self._writer.name == "sqlite" else {"isolation_level": "REPEATABLE READ"}
        self._reader = self._writer.execution_options(**snapshot)

    def read(self) -> AbstractContextManager[Session]:
        """Open a transaction that sees one snapshot."""
        return Session(self._reader)

    def first(self, query: sa.Select[*tuple[Any, ...]], **parameters: object) -> sa.Row[*tuple[Any, ...]] | None:
        """Return the first row of a query, or None.

        This is for what every request asks. With a query that is built once, it takes half the time of a session.
        """
        with self._reader.connect() as connection:
            return connection.execute(query, parameters).first()

    @contextmanager
    def write(self, *, exclusive: bool = False) -> Iterator[Session]:
        """Open a transaction that commits when the block ends, and rolls back if it raises.

        Transactions with `exclusive` run one at a time. That is for checks that no row can lock, such as a free name.
        """
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            if exclusive:
                _lock_exclusively(session.connection())
            yield session

    def close(self) -> None:
        """Close the pool's connections."""
        self._writer.dispose()


def count_rows(session: Session, query: sa.Select[*tuple[Any, ...]]) -> int:
    """Return how many rows a query selects."""
    return session.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one()


def chunks(values: Sequence[T], size: int = 10_000) -> Iterator[Sequence[T]]:
    """Split values into chunks, as a statement takes only so many parameters."""
    return (values[start : start + size] for start in range(0, len(values), size))


def sparse_index(table: str, column: str) -> sa.Index:
    """Return an index of the rows in which a column is not null, for one that seldom has a value."""
    has_value = sa.text(f"{column} IS NOT NULL")
    return sa.Index(f"ix_{table}_{column}", column, sqlite_where=has_value, postgresql_where=has_value)


def last_id(connection: sa.Connection, table: str) -> int:
    """Return the highest id that a table with `NEVER_REUSE_IDS` has ever given out, or 0."""
    query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    if connection.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    return int(connection.scalar(sa.text(query), {"name": table}) or 0)


def set_last_id(connection: sa.Connection, table: str, last: int) -> None:
    """Make such a table give out only ids above `last`. No other transaction may be adding rows to it."""
    parameters = {"name": table, "last": last}
    if last and connection.dialect.name == "sqlite":
        connection.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :name"), parameters)
        connection.execute(sa.text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), parameters)
    elif last:
        connection.execute(sa.text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), parameters)


def migrate(url: str) -> None:
    """Bring the database to this release's schema, in one transaction."""
    from alembic import command, config, util

    # SQLite alters a table by copying and dropping it, which with foreign keys on would cascade into its children.
    engine = _create_engine(url, foreign_keys=False)
    alembic = config.Config()
    alembic.set_main_option("script_location", _MIGRATIONS)
    try:
        with engine.begin() as connection:
            _lock_exclusively(connection)
            alembic.attributes["connection"] = connection
            command.upgrade(alembic, "head")
    except util.CommandError as error:
        raise SetupError(f"The database is from a newer release of skulens; upgrade this one. ({error})") from error
    finally:
        engine.dispose()


def require_current(db: Database) -> None:
    """Raise `SetupError` unless the database has this release's schema."""
    from alembic import config, migration, script

    with db.read() as session:
        found = migration.MigrationContext.configure(session.connection()).get_current_revision()
    alembic = config.Config()
    alembic.set_main_option("script_location", _MIGRATIONS)
    if found is None:
        raise SetupError("The database is empty. Check SKULENS_DATA_DIR and SKULENS_DATABASE_URL.")
    if found != script.ScriptDirectory.from_config(alembic).get_current_head():
        raise SetupError("The database is from another release of skulens. Use that one, or run `skulens migrate`.")


def _lock_exclusively(connection: sa.Connection) -> None:
    """Take the lock that `exclusive` transactions and migrations share, until this transaction ends."""
    if connection.dialect.name != "sqlite":  # in SQLite, every writer holds the only lock already
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('skulens'))")


def _create_engine(url: str, *, foreign_keys: bool = True) -> sa.Engine:
    if sa.make_url(url).get_backend_name() != "sqlite":
        timeouts = {"connect_timeout": 10, "keepalives_idle": 20, "keepalives_interval": 5, "keepalives_count": 4}
        return sa.create_engine(url, pool_pre_ping=True, pool_size=8, connect_args=timeouts)
    engine = sa.create_engine(url, max_overflow=64, connect_args={"timeout": 30, "isolation_level": None})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA foreign_keys = {int(foreign_keys)}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A writer takes the lock at once. One that read first would fail, not wait, on meeting another writer.
        connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN IMMEDIATE"))

    return engine
