"""The active model, always paired with a replica of its own embeddings."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

from skulens.catalogue.state import Switched, glance_at_state
from skulens.core.database import Database
from skulens.recognition.replica import Replica
from skulens.registry.loader import ModelLoader
from skulens.vision import Encoder

log = logging.getLogger(__name__)

# Requests wait for a new fit's index only if it is small, and only so long. Otherwise they go on with the last one's.
_SMALL = 20_000  # references
_PATIENCE = 5  # seconds


class Pair(NamedTuple):
    encoder: Encoder
    replica: Replica
    keeps_crops: bool


class _Refit(NamedTuple):
    replica: Future[Replica]
    awaited_until: float


class Live:
    def __init__(self, db: Database, models: ModelLoader) -> None:
        self._db = db
        self._models = models
        self._replica: Replica | None = None
        self._refit: _Refit | None = None
        self._builder = ThreadPoolExecutor(1, thread_name_prefix="refit")
        self._lock = threading.Lock()

    def get_ready(self) -> str:
        """Load all that a lookup needs, and return the model's id. Raises `Unavailable` until that can be done."""
        while True:
            with suppress(Switched):
                (replica := self.current().replica).refresh()
                return replica.model

    def current(self) -> Pair:
        """It, or a search of its replica, may raise `Switched`. Then start again."""
        state = glance_at_state(self._db)
        encoder = self._models.encoder(state.model)

        def new_replica() -> Replica:
            return Replica(self._db, model=state.model, dimension=encoder.bundle.dimension, switches=state.switches)

        with self._lock:
            if self._replica and self._replica.switches > state.switches:
                raise Switched
            if not self._replica or (self._replica.model, self._replica.switches) != (state.model, state.switches):
                self._replica, self._refit = new_replica(), None
            while self._replica.fits < state.fits:
                until = time.monotonic() + _PATIENCE * (self._replica.size <= _SMALL)
                self._refit = refit = self._refit or _Refit(self._builder.submit(lambda: _loaded(new_replica())), until)
                if not wait([refit.replica], max(refit.awaited_until - time.monotonic(), 0)).done:
                    break
                self._refit = None
                if error := refit.replica.exception():
                    log.warning("The new calibration is not loaded yet: %r", error)
                    break
                self._replica = refit.replica.result()
            return Pair(encoder, self._replica, state.review_limit > 0)


def _loaded(replica: Replica) -> Replica:
    replica.refresh()
    return replica
