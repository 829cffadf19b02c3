"""Loading models into this process, and asking the worker for a built-in one's bundle when there is none."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import select

from skulens.core.database import Database
from skulens.core.problems import NotFound, Unavailable
from skulens.core.settings import Settings
from skulens.jobs import service as jobs
from skulens.jobs.schemas import UNFINISHED, JobSummary, State
from skulens.jobs.submission import Order, submit
from skulens.registry.archive import REINSTALL, fetch_bundle, locate
from skulens.registry.arithmetic import load_encoder
from skulens.registry.builtin_models import DEFAULT_DRAFT
from skulens.registry.jobs import ACTIVATE, ALL_ACTIVATIONS, EXPORT_BUILT_IN, ExportBuiltIn
from skulens.registry.service import require_model, stream_packed
from skulens.registry.tables import ActiveModelRow, ModelRow
from skulens.storage import FileStore
from skulens.vision import Bundle, BundleError, Encoder
from skulens.vision.bundle import Task
from skulens.vision.detector import Detector


def load_detector(bundle: Bundle, settings: Settings, *, threads: int | None = None) -> Detector:
    """Load a detector's bundle. It always computes in float32."""
    return Detector(bundle, threads=threads)


# How this release runs a bundle of each task. `skulens_worker.tasks` has what jobs need to know of it.
LOADERS: dict[str, Callable[..., Any]] = {Task.EMBEDDING: load_encoder, Task.DETECTION: load_detector}

_OnBatch = Callable[[int, float], None]


class ModelLoader:
    """The models that this process has loaded. Threads share it.

    `on_batch` is given the number of crops and the seconds of each batch that an encoder runs.
    """

    def __init__(self, db: Database, files: FileStore, settings: Settings, on_batch: _OnBatch) -> None:
        self._db = db
        self._on_batch = on_batch
        self._files = files
        self._settings = settings
        self._locks = defaultdict[str, threading.Lock](threading.Lock)  # loading one model holds up no other's lookups
        self._loaded: dict[str, Any] = {}

    def load(self, model_id: str) -> Any:
        """Return a model of any task, ready to run, and wait while it is being loaded.

        Raise `Unavailable`, with the reason, while there is no bundle.
        """
        return self._load(model_id, self._require_bundle)

    def encoder(self, model_id: str) -> Encoder:
        """Return an embedding model as `load` does, with its batches counted."""
        encoder: Encoder = self.load(model_id)
        encoder.on_batch = self._on_batch
        return encoder

    def detector(self, model_id: str) -> Detector:
        """Return a detection model as `load` does. It is first loaded when it is activated or needed."""
        detector: Detector = self.load(model_id)
        return detector

    def preload(self) -> None:
        """Load the model that is being activated, so that the switch is quick, and forget any that is not needed."""
        job = jobs.latest_job(self._db, kind=ACTIVATE.name, exclusive_to=ALL_ACTIVATIONS)
        activating = [job.parameters["model"]] if job and job.state in (State.RUNNING, State.SUCCEEDED) else []
        with self._db.read() as session:
            needed = {*session.scalars(select(ActiveModelRow.model)), DEFAULT_DRAFT, *activating}
        for model_id in set(self._loaded) - needed:
            del self._loaded[model_id]
        for model_id in activating:
            with suppress(BundleError, NotFound):  # its job may still be exporting it
                self._load(model_id, self._fetch_bundle)

    def close(self) -> None:
        """Forget every loaded model."""
        self._loaded.clear()

    def stream(self, model_id: str) -> tuple[int, Iterator[bytes]]:
        """Return the size of a model's archive, and its content in chunks."""
        row = self._row(model_id)
        return self._files.stream(row.file) if row.file else stream_packed(self._require_bundle(row))

    def _load(self, model_id: str, get_bundle: Callable[[ModelRow], Bundle]) -> Any:
        with self._locks[model_id]:
            if loaded := self._loaded.get(model_id):
                return loaded
            row, settings = self._row(model_id), self._settings
            loaded = self._loaded[model_id] = LOADERS[row.task](get_bundle(row), settings, threads=settings.threads)
            return loaded

    def _row(self, model_id: str) -> ModelRow:
        with self._db.read() as session:
            return require_model(session, model_id)

    def _fetch_bundle(self, row: ModelRow) -> Bundle:
        return fetch_bundle(locate(row, self._settings), self._files)

    def _require_bundle(self, row: ModelRow) -> Bundle:
        """Return a model's bundle. If there is none, raise `Unavailable`, and have a built-in encoder exported."""
        # The job is read before the folder: if it had succeeded by then, a missing bundle really is missing.
        job = latest_export(self._db, row.id)
        try:
            return self._fetch_bundle(row)
        except BundleError as error:
            if row.file:
                detail = f"The model {row.id} cannot be loaded. {error} Restore it, or activate another model."
                raise Unavailable("model_failed", detail) from error
            if row.task == Task.DETECTION:
                raise Unavailable("model_failed", f"{row.id} cannot be loaded. {error} {REINSTALL}") from error
            if job is None or job.state == State.SUCCEEDED:
                job = request_export(self._db, row.id)
            raise _not_ready(row.id, job) from None


def request_export(db: Database, model_id: str) -> JobSummary:
    """Queue the export of a built-in encoder, unless it is under way, and return the job."""
    return submit(db, Order(EXPORT_BUILT_IN, ExportBuiltIn(model=model_id)))


def latest_export(db: Database, model_id: str) -> JobSummary | None:
    """Return the newest job that exports a built-in encoder, or None."""
    return jobs.latest_job(db, kind=EXPORT_BUILT_IN.name, exclusive_to=model_id)


def _not_ready(model_id: str, job: JobSummary) -> Unavailable:
    """Return the problem that says why a built-in encoder's export has given no bundle so far."""
    extra: dict[str, Any] = {"job": job.id, "progress": job.progress.model_dump()}
    if job.state in UNFINISHED:
        detail = f"The model {model_id} is being prepared ({job.progress.fraction:.0%}): {job.progress.message}."
        return Unavailable("model_loading", detail, **extra)
    cause = job.error.detail if job.error else "Its job was cancelled."
    remedy = f"To try again, run `skulens jobs retry {job.id}` or restart the service."
    return Unavailable("model_failed", f"The model {model_id} could not be prepared. {cause} {remedy}", **extra)
