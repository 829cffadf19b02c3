"""One API process."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi_offline import FastAPIOffline

from skulens.catalogue import routes as catalogue
from skulens.database import Database
from skulens.jobs import routes as jobs
from skulens.keys import routes as keys
from skulens.keys.service import role_of
from skulens.lookup import routes as lookup
from skulens.lookup.service import Recogniser
from skulens.metrics import Metrics
from skulens.problems import Unavailable
from skulens.processes import log_to_stderr
from skulens.registry.loading import ModelLoader
from skulens.server import probes
from skulens.settings import Settings, read_settings
from skulens.storage import FileStore
from skulens.web.errors import answer_with_problems
from skulens.web.uploads import PictureThreads

log = logging.getLogger(__name__)

_ROUTERS = [
    lookup.router,
    catalogue.uploaders,
    catalogue.readers,
    catalogue.writers,
    keys.router,
    jobs.router,
    probes.router,
]


def create_app(settings: Settings) -> FastAPI:
    """The API over an installation that `bootstrap.prepare` has set up."""
    app = FastAPIOffline(  # serves the OpenAPI pages' scripts itself
        title="skulens",
        version=version("skulens"),
        description="Send a crop of a product, get its SKU. To try a route, press Authorize and paste an API key.",
        lifespan=_lifespan,
        redirect_slashes=False,  # a code may end in a slash
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        redoc_url=None,
    )
    state = app.state
    state.database = db = Database(settings.database)
    state.role_of = partial(role_of, db)
    state.files = FileStore(settings.storage_dir)
    state.models = ModelLoader(db, settings)
    state.recogniser = Recogniser(db, state.models)
    state.picture_threads = PictureThreads()
    state.metrics = Metrics()
    for router in _ROUTERS:
        app.include_router(router)
    answer_with_problems(app)
    app.add_middleware(probes.CountRequests, metrics=state.metrics)
    return app


def from_environment() -> FastAPI:
    """What uvicorn calls in each API process."""
    log_to_stderr()
    if parent := multiprocessing.parent_process():  # if `serve` is killed, do not go on holding its port

        def follow() -> None:
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=follow, name="parent", daemon=True).start()
    return create_app(read_settings())


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    stopping = threading.Event()
    warm_up = threading.Thread(target=_warm_up, args=(app.state.recogniser, stopping), name="warm-up")
    warm_up.start()
    try:
        yield
    finally:
        stopping.set()
        await run_in_threadpool(warm_up.join)
        app.state.database.close()


def _warm_up(recogniser: Recogniser, stopping: threading.Event) -> None:
    """Load the model as soon as its bundle is there, so that the first request does not have to."""
    while not stopping.is_set():
        try:
            log.info("Ready for lookups, with %s.", recogniser.get_ready())
            return
        except Unavailable:
            stopping.wait(0.5)
