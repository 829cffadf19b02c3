"""The `skulens serve` process, which runs the API processes and either the embedded worker or the dispatcher."""

import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import joblib
import uvicorn
from filelock import FileLock, Timeout

from skulens.core import limits
from skulens.core.database import Database, now
from skulens.core.metrics import SHARED_FOLDER_VARIABLE
from skulens.core.networks import Networks
from skulens.core.problems import SetupError
from skulens.core.processes import log_to_stderr, start_child
from skulens.core.settings import Settings, read_settings
from skulens.scans import claims as scans
from skulens.scans.retention import clear_expired
from skulens.server.bootstrap import as_setup_errors, prepare
from skulens.server.upkeep import Upkeep
from skulens.storage import open_store
from skulens.webhooks.sender import Sender

log = logging.getLogger(__name__)

_GRACE_SECONDS = 300  # at a shutdown, for the requests in flight and those that wait
_UPKEEP_SECONDS = 5
_DISPATCH_SECONDS = 0.5
_WEBHOOK_SECONDS = 0.25


def serve(*, host: str, port: int, workers: int) -> None:
    """Serve until SIGTERM or Ctrl-C. Raise `SetupError` if the service cannot start."""
    log_to_stderr()
    settings = read_settings()
    # These two come first, so that a second start by mistake leaves the running service's key and address alone.
    with _owning_data_folder(settings):
        _check_port(host, port)
        _run(settings, host=host, port=port, workers=workers)


@contextmanager
def _owning_data_folder(settings: Settings) -> Iterator[None]:
    """Lock the data folder during the block. Raise `SetupError` if another `serve` has."""
    lock = FileLock(settings.data_dir / "serve.lock", timeout=0)
    with as_setup_errors():
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            address = settings.address_file
            where = f"at {address.read_text(encoding='utf-8').strip()}" if address.exists() else "and is starting"
            remedy = "Stop it first, or set SKULENS_DATA_DIR to another folder."
            raise SetupError(f"Another skulens serves {settings.data_dir} already, {where}. {remedy}") from None
    try:
        yield
    finally:
        lock.release()


def _run(settings: Settings, *, host: str, port: int, workers: int) -> None:
    prepare(settings)
    url = _local_url(host, port)
    settings.address_file.write_text(url + "\n", encoding="utf-8")
    log.info("Data is in %s. The console is at %s, and the API's pages at %s/docs", settings.data_dir, url, url)

    # joblib counts the cores that a container really has.
    os.environ["SKULENS_THREADS"] = str(settings.threads or max(joblib.cpu_count() // workers, 1))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again once it has shut down
    with ExitStack() as stack:
        stack.enter_context(_in_a_thread(_dispatch_jobs if settings.broker_url else _supervise_worker, settings))
        stack.enter_context(_in_a_thread(_run_upkeep, settings))
        stack.enter_context(_in_a_thread(_clear_photos, settings))
        stack.enter_context(_in_a_thread(_send_webhooks, settings))
        if workers > 1:
            os.environ[SHARED_FOLDER_VARIABLE] = stack.enter_context(tempfile.TemporaryDirectory(prefix="skulens-"))
        uvicorn.run(
            "skulens.server.app:from_environment",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            http="h11",  # as httptools takes headers of any length
            h11_max_incomplete_event_size=limits.HEAD_BYTES,
            timeout_graceful_shutdown=_GRACE_SECONDS,
            timeout_worker_healthcheck=120,  # a process that is loading its model on a busy machine is not dead
        )


def _check_port(host: str, port: int) -> None:
    """Raise `SetupError` unless this process can listen on the address."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SetupError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from error


def _local_url(host: str, port: int) -> str:
    """Return the URL at which this machine reaches the service."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _in_a_thread(work: Callable[[Settings, threading.Event], None], settings: Settings) -> Iterator[None]:
    """Run `work` in a thread during the block. It is given an event that tells it to stop."""
    stopping = threading.Event()
    thread = threading.Thread(target=work, args=[settings, stopping], name="jobs")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _supervise_worker(settings: Settings, stopping: threading.Event) -> None:
    """Run the embedded worker, and start another whenever it ends."""
    while not stopping.is_set():
        # Leaving this block tells the worker to stop, and waits for it.
        with start_child("skulens_worker.runtime.embedded_worker") as worker:
            while not stopping.is_set() and worker.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(0.2)
        if not stopping.wait(1):
            log.error("The worker ended with status %s. Starting another.", worker.returncode)


def _dispatch_jobs(settings: Settings, stopping: threading.Event) -> None:
    from skulens.jobs.broker import Dispatcher, Feed

    log.info("Jobs and scans go to Celery. Each of the queues cpu, gpu and scan needs a `skulens worker`.")
    feed = Feed(scans.QUEUE, scans.TASK, scans.waiting_scans)
    send = Dispatcher(Database(settings.database), str(settings.broker_url), [feed]).send_waiting_jobs
    _repeat(send, _DISPATCH_SECONDS, stopping, "Jobs cannot be handed to the workers, and wait until they can")


def _run_upkeep(settings: Settings, stopping: threading.Event) -> None:
    upkeep = Upkeep(Database(settings.database), history_days=settings.history_days)
    _repeat(lambda: upkeep.tick(now()), _UPKEEP_SECONDS, stopping, "Refits and the review queue's expiry are held up")


def _clear_photos(settings: Settings, stopping: threading.Event) -> None:
    clear = partial(clear_expired, Database(settings.database), open_store(settings), days=settings.scan_photo_days)
    _repeat(lambda: clear(time=now()), _UPKEEP_SECONDS, stopping, "The photos of old scans cannot be cleared")


def _send_webhooks(settings: Settings, stopping: threading.Event) -> None:
    sender = Sender(Database(settings.database), Networks.parse(settings.webhook_networks), stopping)
    _repeat(sender.tick, _WEBHOOK_SECONDS, stopping, "Webhooks are held up")
    sender.join()


def _repeat(step: Callable[[], None], seconds: float, stopping: threading.Event, failure: str) -> None:
    """Call `step` every `seconds` until told to stop. Log `failure` once for each run of errors of one type."""
    last_error = None
    while not stopping.wait(seconds):
        try:
            step()
            last_error = None
        except Exception as error:  # of the database, the broker or its client, which may all come back
            if type(error) is not last_error:
                log.error("%s: %s", failure, getattr(error, "orig", error))
            last_error = type(error)
