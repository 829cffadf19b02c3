"""The active encoder, always paired with a replica of its own embeddings."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple, TypeVar

from skulens.core.database import Database
from skulens.core.problems import Unavailable
from skulens.recognition.drafts import DraftReplica, DraftUnusable
from skulens.recognition.query import Context
from skulens.recognition.replica import Replica, Versions, read_versions
from skulens.registry.active import ModelSwitched
from skulens.registry.loader import ModelLoader
from skulens.storage import FileStore

log = logging.getLogger(__name__)

T = TypeVar("T")

# Requests wait for a new fit's index only if it is small, and only so long. Otherwise they go on with the last one's.
_SMALL = 20_000  # references
_PATIENCE = 5  # seconds


class _Rebuild(NamedTuple):
    replica: Future[Replica]
    awaited_until: float


class Live:
    """Gives the pipeline a context that follows activations, refits and the operator's precision. Threads share it."""

    def __init__(self, db: Database, files: FileStore, models: ModelLoader) -> None:
        self._db = db
        self._files = files
        self._models = models
        self._replica: Replica | None = None
        self._rebuild: _Rebuild | None = None
        self._builder = ThreadPoolExecutor(1, thread_name_prefix="refit")
        self._lock = threading.Lock()
        self._draft: DraftReplica | None = None
        self._draft_lock = threading.Lock()

    def run(self, work: Callable[[str, Context], T]) -> T:
        """Call `work` with the active encoder's id and its context, and again if another is activated meanwhile.

        Raise `Unavailable` while the encoder cannot be loaded.
        """
        return self._run(lambda _, context: work(context.model, context))

    def run_on_shelves(self, work: Callable[[Context], T]) -> T:
        """Call `work` as `run` does, with a context that has the draft encoder too if there is a usable one."""

        def with_draft(replica: Replica, context: Context) -> T:
            try:
                draft = self._draft_for(replica)
                return work(draft.added_to(context) if draft else context)
            except DraftUnusable as error:
                log.warning("Scans go without the draft encoder until the next calibration. %s", error)
                replica.cascade = None
                return work(context)

        return self._run(with_draft)

    def get_ready(self) -> str:
        """Load all that a lookup needs, and return the encoder's id. Raise `Unavailable` until that can be done."""

        def refresh(replica: Replica, _: Context) -> str:
            replica.refresh()
            return replica.model

        return self._run(refresh)

    def _run(self, work: Callable[[Replica, Context], T]) -> T:
        while True:
            with suppress(ModelSwitched):
                state = read_versions(self._db)
                encoder = self._models.encoder(state.model)
                replica = self._replica_for(state, encoder.bundle.dimension)
                return work(replica, replica.context(encoder, state.precision))

    def _draft_for(self, active: Replica) -> DraftReplica | None:
        """Return the draft's replica that goes with the active one, or None if there is none now."""
        with self._draft_lock:
            if not (self._draft and self._draft.active is active and active.cascade):
                self._draft = None
                if active.cascade:
                    with suppress(Unavailable):  # a built-in encoder is being exported
                        # Its batches are not counted, as they say nothing of what a lookup costs.
                        encoder = self._models.load(active.cascade.model)
                        self._draft = DraftReplica(self._db, self._files, active, encoder)
            return self._draft

    def _replica_for(self, state: Versions, dimension: int) -> Replica:
        """Return the replica for the model in `state`, with its newest fit if that one's index is ready in time."""

        def new_replica() -> Replica:
            return Replica(self._db, model=state.model, dimension=dimension, switches=state.switches)

        with self._lock:
            if self._replica and self._replica.switches > state.switches:
                raise ModelSwitched
            if not self._replica or (self._replica.model, self._replica.switches) != (state.model, state.switches):
                self._replica, self._rebuild = new_replica(), None
            while self._replica.fits < state.fits:
                until = time.monotonic() + (_PATIENCE if self._replica.size <= _SMALL else 0)
                self._rebuild = self._rebuild or _Rebuild(self._builder.submit(lambda: _loaded(new_replica())), until)
                rebuilt, until = self._rebuild
                if not wait([rebuilt], max(until - time.monotonic(), 0)).done:
                    break
                self._rebuild = None
                if error := rebuilt.exception():
                    log.warning("The new calibration is not loaded yet: %r", error)
                    break
                self._replica = rebuilt.result()
            return self._replica


def _loaded(replica: Replica) -> Replica:
    replica.refresh()
    return replica
