"""The FastAPI application, and the set-up of each API process."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version
from types import FrameType

from fastapi import APIRouter, FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi_offline import FastAPIOffline
from threadpoolctl import threadpool_limits

from skulens.calibration import routes as calibration
from skulens.catalogue import routes as catalogue
from skulens.console import routes as console
from skulens.core.database import Database
from skulens.core.metrics import Metrics
from skulens.core.processes import exit_quickly, keep_heap_small, log_to_stderr
from skulens.core.settings import Settings, read_settings
from skulens.datasets import routes as datasets
from skulens.experiments import routes as experiments
from skulens.history import routes as history
from skulens.imports import routes as imports
from skulens.jobs import routes as jobs
from skulens.jobs.tables import JOB_IDS, JobRow
from skulens.jobs.waiting import Waiters
from skulens.keys import routes as keys
from skulens.keys.service import caller_by_key
from skulens.keys.sessions import caller_by_session
from skulens.lookup import routes as lookup
from skulens.lookup.service import Lookups
from skulens.outcomes.service import LookupCounter
from skulens.planograms import routes as planograms
from skulens.recognition.live import Live
from skulens.registry import routes as registry
from skulens.registry.loader import ModelLoader
from skulens.reports import routes as reports
from skulens.review import routes as review
from skulens.review.feedback import Feedback
from skulens.review.retention import keep_unsure
from skulens.scans import routes as scans
from skulens.scans.corrections import Corrections
from skulens.scans.recognition import Recogniser
from skulens.scans.runner import Runner
from skulens.scans.tables import SCAN_IDS, ScanRow
from skulens.scans.teaching import Teaching
from skulens.server import probes
from skulens.server.openapi import serve_document
from skulens.server.readiness import stay_ready
from skulens.server.subjects import JOB_KINDS
from skulens.storage import open_store
from skulens.web.admission import Admission
from skulens.web.compression import CompressJson
from skulens.web.cors import AllowOrigins
from skulens.web.errors import add_exception_handlers
from skulens.web.ignored import NameIgnoredParameters
from skulens.web.rates import RateLimiter
from skulens.web.unread import CountUnread
from skulens.webhooks import routes as webhooks
from skulens.webhooks.openapi import outgoing

# Every router in these modules is served, in this order.
_ROUTES = [
    lookup,
    scans,
    planograms,
    reports,
    catalogue,
    imports,
    history,
    review,
    calibration,
    keys,
    webhooks,
    datasets,
    experiments,
    jobs,
    registry,
    probes,
    console,
]


def create_app(settings: Settings) -> FastAPI:
    """Build the API over an installation that `bootstrap.prepare` has set up."""
    app = FastAPIOffline(  # serves the OpenAPI pages' scripts itself
        title="skulens",
        version=version("skulens"),
        description="Send a crop of a product, get its SKU. To try a route, press Authorize and paste an API key.",
        lifespan=_lifespan,
        redirect_slashes=False,  # a code may end in a slash
        generate_unique_id_function=lambda route: route.name,  # so a route's function must keep its name
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        redoc_url=None,
    )
    state = app.state
    state.database = db = Database(settings.database)
    state.caller_by_key = partial(caller_by_key, db)
    state.caller_by_session = partial(caller_by_session, db)
    state.settings = settings
    state.files = open_store(settings)
    state.metrics = Metrics()
    state.models = ModelLoader(db, state.files, settings, state.metrics.record_batch)
    state.encoder_of = state.models.encoder
    state.live = Live(db, state.files, state.models)
    state.lookup_counter = LookupCounter(db)
    state.lookups = Lookups(db, state.live, partial(keep_unsure, db), state.lookup_counter)
    state.feedback = Feedback(db, state.files, state.encoder_of, state.live)
    state.scan_runner = Runner(db, state.files, state.live, state.models, state.metrics)
    state.scan_waiters = Waiters(db, SCAN_IDS, ScanRow.id, ScanRow.state)
    state.job_waiters = Waiters(db, JOB_IDS, JobRow.id, JobRow.state)
    state.scan_recogniser = Recogniser(db, state.files, state.live)
    state.scan_corrections = Corrections(db, state.scan_recogniser)
    state.scan_teaching = Teaching(db, state.files, state.feedback, state.scan_recogniser)
    state.admission = Admission(queue_seconds=settings.queue_seconds, seconds_per_crop=state.metrics.seconds_per_crop)
    state.request_rate = RateLimiter("requests")
    routers = [each for module in _ROUTES for each in vars(module).values() if isinstance(each, APIRouter)]
    for router in [*routers, jobs.submission_router(JOB_KINDS)]:
        app.include_router(router)
    app.webhooks.include_router(outgoing)
    app.mount("/console/static", console.Assets())
    add_exception_handlers(app)
    serve_document(app)
    app.add_middleware(NameIgnoredParameters)
    app.add_middleware(CompressJson)
    app.add_middleware(CountUnread, unread=state.admission.unread)
    app.add_middleware(probes.CountRequests, metrics=state.metrics)
    if settings.cors_origins:  # around the whole stack, as a 500 is sent from outside all that `add_middleware` adds
        app.middleware_stack = AllowOrigins(app.build_middleware_stack(), settings.cors_origins)
    return app


def from_environment() -> FastAPI:
    """Set up an API process, and return its application. Uvicorn calls this in each one."""
    log_to_stderr()
    exit_quickly()
    keep_heap_small()
    threadpool_limits(1, "blas")  # our products are small, and idle threads would spin on the encoder's cores
    with suppress(FileNotFoundError):  # Python picks the folder once, by trying to write, so not when the disk is full
        tempfile.gettempdir()
    if parent := multiprocessing.parent_process():  # if `serve` is killed, do not go on holding its port

        def stop_with_parent() -> None:
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=stop_with_parent, name="parent", daemon=True).start()
    return create_app(read_settings())


def _before_shutdown(callback: Callable[[], None]) -> None:
    """Call `callback` when uvicorn is told to stop. The lifespan ends only after the last request has."""
    if threading.current_thread() is not threading.main_thread():
        return

    def handle(handler: Callable[[int, FrameType | None], object], number: int, frame: FrameType | None) -> None:
        callback()
        handler(number, frame)

    for number in (signal.SIGINT, signal.SIGTERM):
        if callable(handler := signal.getsignal(number)):
            signal.signal(number, partial(handle, handler))


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Keep models loaded, run scans and store counts, in threads, while the application runs. Then release all."""
    _before_shutdown(app.state.job_waiters.close)  # a job may take hours, so a wait for one would delay the exit
    stopping = threading.Event()
    has_broker = bool(app.state.settings.broker_url)
    watching = app.state.live, app.state.models, stopping, not has_broker
    watch = threading.Thread(target=stay_ready, args=watching, name="watch")
    poll = partial(app.state.scan_runner.poll, has_broker=has_broker)
    scanning = threading.Thread(target=poll, name="scans")
    counting = threading.Thread(target=app.state.lookup_counter.keep_flushing, args=(stopping,), name="counts")
    for thread in (watch, scanning, counting):
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        app.state.scan_runner.stop()
        for thread in (watch, scanning, counting):
            await run_in_threadpool(thread.join)
        app.state.models.close()
        app.state.database.close()
