"""The loop that keeps the models and the index loaded, in an API process or a worker of scans."""

import logging
import threading
import time

from skulens.core.problems import Unavailable
from skulens.core.processes import trim_heap
from skulens.recognition.live import Live
from skulens.registry.loader import ModelLoader

log = logging.getLogger(__name__)

_TRIM_SECONDS = 10


def stay_ready(live: Live, models: ModelLoader, stopping: threading.Event, runs_scans: bool) -> None:
    """Load each model as soon as it can be had, so that a request or a scan does not have to.

    Now and then it also returns freed memory to the system.
    """
    last_message, trimmed_at = None, time.monotonic()
    while not stopping.is_set():
        if time.monotonic() - trimmed_at >= _TRIM_SECONDS:
            trim_heap()
            trimmed_at = time.monotonic()
        try:
            active = live.get_ready()
            models.preload()
            if runs_scans:
                live.run_on_shelves(lambda _: None)  # which loads the draft encoder and its index
            level, message = logging.INFO, f"Ready for lookups, with {active}."
        except Unavailable:  # /readyz has the reason
            level, message = logging.DEBUG, "Waiting for the model."
        except Exception as error:  # of the database or the file store, which may come back
            level, message = logging.ERROR, f"Cannot load the model or the catalogue: {type(error).__name__}: {error}"
        if message != last_message:
            log.log(level, "%s", message)
        last_message = message
        stopping.wait(0.5)
