from contextlib import closing

import pytest
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from skulens.catalogue import search
from skulens.core.database import Database, Table, migrate
from skulens.core.problems import SetupError
from skulens.core.settings import Settings
from skulens.server.app import create_app
from skulens.server.bootstrap import prepare
from tests.support.api import ADMIN_KEY, InProcess, bearer, ok


def test_the_migrations_make_exactly_the_tables_that_the_code_expects(db):
    with db.read() as session:
        options = {"include_name": lambda name, *_: not str(name).startswith(search.INDEX)}
        assert compare_metadata(MigrationContext.configure(session.connection(), opts=options), Table.metadata) == []


def test_a_database_from_a_newer_release_is_left_alone(db, settings):
    with db.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer release"):
        migrate(settings.database)


def test_a_database_of_the_first_schema_keeps_its_catalogue_and_jobs(tmp_path, bundle):
    settings, alembic = Settings(data_dir=tmp_path, admin_key=ADMIN_KEY), config.Config()
    alembic.set_main_option("script_location", "skulens_migrations:")
    with closing(Database(settings.database)) as db, db.write() as session:
        alembic.attributes["connection"] = connection = session.connection()
        command.upgrade(alembic, "0001")
        connection.exec_driver_sql("INSERT INTO catalogue VALUES (1, 7, 'resnet18')")
        connection.exec_driver_sql(
            "INSERT INTO jobs (kind, parameters, state, fraction, message, cancel_requested, attempts, created_at) "
            "VALUES ('export', '{}', 'succeeded', 1, 'Done', 0, 1, '2026-12-01 00:00:00')"
        )
    prepare(settings)
    with InProcess(create_app(settings), headers=bearer(ADMIN_KEY)) as api:
        job = ok(api.get("/v1/jobs/job_1"))
        assert (job["queue"], job["epochs"], ok(api.get("/v1/models/resnet18"))["active"]) == ("cpu", [], True)
