"""The set-up that comes before serving: the schema, the admin key and the active models."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import inspect
from sqlalchemy.exc import ArgumentError, DBAPIError

from skulens.catalogue.state import open_catalogue
from skulens.core.database import Database, migrate
from skulens.core.problems import SetupError
from skulens.core.settings import Settings
from skulens.jobs.schemas import State
from skulens.jobs.service import cancel_job, retry_job
from skulens.keys.service import new_secret, set_startup_key
from skulens.registry.builtin_models import BUILT_IN, DEFAULT
from skulens.registry.loader import latest_export
from skulens.registry.service import find_model, register_built_ins
from skulens.scans.tables import ScanRow
from skulens.storage import StorageError, open_store

log = logging.getLogger(__name__)

_MIN_KEY_LENGTH = 16


def prepare(settings: Settings) -> None:
    """Create or upgrade the installation, so that it can be served. Raise `SetupError` if a setting is wrong."""
    if settings.model and settings.model not in BUILT_IN:
        raise SetupError(f"SKULENS_MODEL is {settings.model!r}; it must be one of {', '.join(BUILT_IN)}.")
    with as_setup_errors():
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        open_store(settings).create()
        migrate(settings.database)
        with closing(Database(settings.database)) as db:
            set_startup_key(db, secret=_admin_key(settings))
            with db.write(exclusive=True) as session:
                register_built_ins(session)
            _choose_model(db, settings)


def migrate_only(settings: Settings) -> None:
    """Bring the database to this release's schema, and set up nothing else."""
    with as_setup_errors():
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        migrate(settings.database)


def check_for_worker(settings: Settings) -> None:
    """Prepare a Celery worker's folders. Raise `SetupError` unless it can use the store and the database."""
    with as_setup_errors():
        settings.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        open_store(settings).create()
    with as_setup_errors(), closing(Database(settings.database)) as db, db.read() as session:
        if not inspect(session.connection()).has_table(ScanRow.__tablename__):
            raise SetupError("The database has no jobs or scans. Run `skulens migrate`, or check SKULENS_DATABASE_URL.")


@contextmanager
def as_setup_errors() -> Iterator[None]:
    """Turn what a wrong setting causes into a `SetupError` that names it."""
    try:
        yield
    except StorageError as error:
        raise SetupError(f"The file store cannot be used ({error}). Check SKULENS_STORAGE_URL.") from error
    except OSError as error:
        raise SetupError(f"The data folder cannot be used ({error}). Set SKULENS_DATA_DIR to another.") from error
    except DBAPIError as error:
        cause = " ".join(str(error.orig).split())
        raise SetupError(f"The database cannot be opened ({cause}). Check SKULENS_DATABASE_URL.") from error
    except ImportError as error:
        detail = f"SKULENS_DATABASE_URL cannot be used: {error}. For postgresql://, install the `postgres` extra."
        raise SetupError(detail) from error
    except ArgumentError as error:
        raise SetupError(f"SKULENS_DATABASE_URL cannot be used: {error}.") from error


def _admin_key(settings: Settings) -> str:
    """Return the admin key from the settings or from its file. If there is none, make, save and print one."""
    if settings.admin_key:
        if len(settings.admin_key) < _MIN_KEY_LENGTH:
            log.warning("SKULENS_ADMIN_KEY is short enough to guess. Give it %d characters or more.", _MIN_KEY_LENGTH)
        return settings.admin_key.get_secret_value()
    if saved := settings.saved_admin_key():
        log.info("The admin key is in %s", settings.admin_key_file)
        return saved
    secret = new_secret()
    settings.admin_key_file.unlink(missing_ok=True)  # an empty one may be readable by others
    with open(settings.admin_key_file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(secret + "\n")
    print(f"Your admin key is {secret}\nIt is saved in {settings.admin_key_file}, where the CLI finds it.", flush=True)
    return secret


def _choose_model(db: Database, settings: Settings) -> None:
    """Settle which encoder is active, retry its export if that failed, and cancel those of the others."""
    model = open_catalogue(db, wanted=settings.model, default=DEFAULT)
    with db.read() as session:
        row = find_model(session, model)
    if row is None or (row.file is None and model not in BUILT_IN):
        raise SetupError(f"The catalogue uses the model {model!r}, which this release lacks. Upgrade skulens.")
    if settings.model not in (None, model):
        log.warning("SKULENS_MODEL is ignored: %s stays active. To switch, run `skulens models activate`.", model)
    for name in BUILT_IN:
        job = latest_export(db, name)
        if job and name != model:
            cancel_job(db, job_id=job.id)  # or an abandoned download would hold up the wanted one
        elif job and job.state in (State.FAILED, State.CANCELLED):
            retry_job(db, job_id=job.id)
