"""Loading models into this process, and asking the worker for a built-in one's bundle when there is none."""

import threading
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import select

from skulens.core.database import Database
from skulens.core.problems import NotFound, Unavailable
from skulens.core.settings import Settings
from skulens.jobs import service as jobs
from skulens.jobs.schemas import UNFINISHED, JobSummary, State
from skulens.jobs.submission import Order, submit
from skulens.registry.archive import fetch_bundle, place_of
from skulens.registry.arithmetic import load_encoder
from skulens.registry.jobs import ACTIVATE, ALL_ACTIVATIONS, EXPORT_BUILT_IN, ExportBuiltIn
from skulens.registry.service import require_model, stream_packed
from skulens.registry.tables import ActiveModelRow, ModelRow
from skulens.storage import FileStore
from skulens.vision import Bundle, BundleError, Encoder
from skulens.vision.bundle import Task

# How this release runs a bundle of each task. `skulens_worker.tasks` has what jobs need to know of it.
LOADERS: dict[str, Callable[..., Any]] = {Task.EMBEDDING: load_encoder}


class ModelLoader:
    def __init__(
        self,
        db: Database,
        files: FileStore,
        settings: Settings,
        on_batch: Callable[[int, float], None] = lambda crops, seconds: None,
    ) -> None:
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
        return self._get(model_id, asking=True)

    def encoder(self, model_id: str) -> Encoder:
        """Return an embedding model as `load` does, with its batches counted."""
        encoder: Encoder = self.load(model_id)
        encoder.on_batch = self._on_batch
        return encoder

    def look_ahead(self) -> None:
        """Load the model that is being activated, so that the switch is quick, and forget any that is not needed."""
        job = jobs.latest_job(self._db, kind=ACTIVATE.name, subject=ALL_ACTIVATIONS)
        coming = [job.parameters["model"]] if job and job.state in (State.RUNNING, State.SUCCEEDED) else []
        with self._db.read() as session:
            self._keep_only({*session.scalars(select(ActiveModelRow.model)), *coming})
        for model_id in coming:
            with suppress(BundleError, NotFound):  # its job may still be exporting it
                self._get(model_id, asking=False)

    def close(self) -> None:
        self._keep_only(())

    def stream(self, model_id: str) -> tuple[int, Iterator[bytes]]:
        """A model's archive, as `FileStore.stream`."""
        row = self._row(model_id)
        return self._files.stream(row.file) if row.file else stream_packed(self._bundle(row))

    def _get(self, model_id: str, *, asking: bool) -> Any:
        with self._locks[model_id]:
            if loaded := self._loaded.get(model_id):
                return loaded
            row = self._row(model_id)
            bundle = self._bundle(row) if asking else fetch_bundle(place_of(row, self._settings), self._files)
            loaded = self._loaded[model_id] = LOADERS[row.task](bundle, self._settings, threads=self._settings.threads)
            return loaded

    def _keep_only(self, wanted: Container[str]) -> None:
        for model_id in [each for each in list(self._loaded) if each not in wanted]:
            del self._loaded[model_id]

    def _row(self, model_id: str) -> ModelRow:
        with self._db.read() as session:
            return require_model(session, model_id)

    def _bundle(self, row: ModelRow) -> Bundle:
        # The job is read before the folder: if it had succeeded by then, a missing bundle really is missing.
        job = latest_export(self._db, row.id)
        try:
            return fetch_bundle(place_of(row, self._settings), self._files)
        except BundleError as error:
            if row.file:
                detail = f"The model {row.id} cannot be loaded. {error} Restore it, or activate another model."
                raise Unavailable("model_failed", detail) from error
            if job is None or job.state == State.SUCCEEDED:
                job = request_export(self._db, row.id)
            raise _not_ready(row.id, job) from None


def request_export(db: Database, model_id: str) -> JobSummary:
    return submit(db, Order(EXPORT_BUILT_IN, ExportBuiltIn(model=model_id)))


def latest_export(db: Database, model_id: str) -> JobSummary | None:
    return jobs.latest_job(db, kind=EXPORT_BUILT_IN.name, subject=model_id)


def _not_ready(model_id: str, job: JobSummary) -> Unavailable:
    about: dict[str, Any] = {"job": job.id, "progress": job.progress.model_dump()}
    if job.state in UNFINISHED:
        detail = f"The model {model_id} is being prepared ({job.progress.fraction:.0%}): {job.progress.message}."
        return Unavailable("model_loading", detail, **about)
    cause = job.error.detail if job.error else "Its job was cancelled."
    remedy = f"To try again, run `skulens jobs retry {job.id}` or restart the service."
    return Unavailable("model_failed", f"The model {model_id} could not be prepared. {cause} {remedy}", **about)
