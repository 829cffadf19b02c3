"""What each start does before it serves: the schema, the admin key and the model."""

import logging
import os
from contextlib import closing

from sqlalchemy.exc import ArgumentError, DBAPIError

from skulens.catalogue.state import open_catalogue
from skulens.database import Database, migrate
from skulens.jobs.schemas import State
from skulens.jobs.service import cancel_job, retry_job
from skulens.keys.service import new_secret, set_startup_key
from skulens.problems import SetupError
from skulens.registry.builtin import BUILT_IN, DEFAULT
from skulens.registry.loading import latest_export
from skulens.settings import Settings

log = logging.getLogger(__name__)

_SHORT_KEY = 16


def prepare(settings: Settings) -> None:
    """Raises `SetupError`."""
    if settings.model and settings.model not in BUILT_IN:
        raise SetupError(f"SKULENS_MODEL is {settings.model!r}; it must be one of {', '.join(BUILT_IN)}.")
    try:
        for folder in (settings.data_dir, settings.storage_dir):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        migrate(settings.database)
        with closing(Database(settings.database)) as db:
            set_startup_key(db, secret=_admin_key(settings))
            _choose_model(db, settings)
    except OSError as error:
        raise SetupError(f"The data folder cannot be used ({error}). Set SKULENS_DATA_DIR to another.") from error
    except DBAPIError as error:
        cause = " ".join(str(error.orig).split())
        raise SetupError(f"The database cannot be opened ({cause}). Check SKULENS_DATABASE_URL.") from error
    except (ArgumentError, ImportError) as error:
        raise SetupError(f"SKULENS_DATABASE_URL cannot be used: {error}.") from error


def _admin_key(settings: Settings) -> str:
    if settings.admin_key:
        if len(settings.admin_key) < _SHORT_KEY:
            log.warning("SKULENS_ADMIN_KEY is short enough to guess. Give it %d characters or more.", _SHORT_KEY)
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
    model = open_catalogue(db, wanted=settings.model, default=DEFAULT)
    if model not in BUILT_IN:
        raise SetupError(f"The catalogue uses the model {model!r}, which this release lacks. Upgrade skulens.")
    if settings.model not in (None, model):
        log.warning("SKULENS_MODEL is ignored: the catalogue's references are embedded with %s, which stays.", model)
    for name in BUILT_IN:
        job = latest_export(db, name)
        if job and name != model:
            cancel_job(db, job_id=job.id)  # or an abandoned download would hold up the wanted one
        elif job and job.state in (State.FAILED, State.CANCELLED):
            retry_job(db, job_id=job.id)
