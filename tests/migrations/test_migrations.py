import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from skulens.database import Table, migrate
from skulens.problems import SetupError


def test_the_migrations_make_exactly_the_tables_that_the_code_expects(db):
    with db.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Table.metadata) == []


def test_a_database_from_a_newer_release_is_left_alone(db, settings):
    with db.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer release"):
        migrate(settings.database)
