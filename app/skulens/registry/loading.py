"""Loading a model into this process, and asking the worker for its bundle when there is none."""

import threading
from typing import NamedTuple

from skulens.database import Database
from skulens.jobs import service as jobs
from skulens.jobs.schemas import UNFINISHED, Job, State
from skulens.matching.rule import Rule
from skulens.problems import Unavailable
from skulens.registry.builtin import BUILT_IN
from skulens.settings import Settings
from skulens.vision import Bundle, BundleError, Encoder

EXPORT = "export"  # the job kind


class Model(NamedTuple):
    id: str
    encoder: Encoder
    rule: Rule


class ModelLoader:
    """Keeps the model that was last asked for."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._settings = settings
        self._lock = threading.Lock()
        self._loaded: Model | None = None

    def get(self, model_id: str) -> Model:
        """Waits while a bundle is being loaded. Raises `Unavailable`, with the reason, while there is no bundle."""
        with self._lock:
            if self._loaded is None or self._loaded.id != model_id:
                self._loaded = self._load(model_id)
            return self._loaded

    def _load(self, model_id: str) -> Model:
        built_in = BUILT_IN[model_id]
        # The job is read before the folder: if it had succeeded by then, a missing bundle really is missing.
        job = latest_export(self._db, model_id)
        try:
            bundle = Bundle.open(built_in.bundle_folder(self._settings.cache_dir))
        except BundleError:
            if job is None or job.state == State.SUCCEEDED:
                job = request_export(self._db, model_id)
            raise _not_ready(model_id, job) from None
        return Model(model_id, Encoder(bundle, threads=self._settings.threads), built_in.rule)


def request_export(db: Database, model_id: str) -> Job:
    return jobs.submit_once(db, kind=EXPORT, subject=model_id, parameters={"model": model_id})


def latest_export(db: Database, model_id: str) -> Job | None:
    return jobs.latest_job(db, kind=EXPORT, subject=model_id)


def _not_ready(model_id: str, job: Job) -> Unavailable:
    about = {"job": job.id, "progress": job.progress.model_dump()}
    if job.state in UNFINISHED:
        detail = f"The model {model_id} is being prepared ({job.progress.fraction:.0%}): {job.progress.message}."
        return Unavailable("model_loading", detail, **about)
    cause = job.error.detail if job.error else "Its job was cancelled."
    way_out = f"To try again, run `skulens jobs retry {job.id}` or restart the service."
    return Unavailable("model_failed", f"The model {model_id} could not be prepared. {cause} {way_out}", **about)
