"""The routes that need no key: liveness, readiness and metrics."""

import time
from contextlib import suppress
from http import HTTPMethod

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skulens.core.metrics import Metrics
from skulens.lookup.routes import Current
from skulens.registry.active import active_model
from skulens.scans.claims import read_backlog
from skulens.vision.bundle import Task
from skulens.web.declarations import MODEL_NOT_READY, raises
from skulens.web.errors import ERROR_RESPONSES
from skulens.web.state import Counters, Db

router = APIRouter(tags=["service"], responses=ERROR_RESPONSES)


class Health(BaseModel):
    """The answer of a live process."""

    status: str


class Readiness(Health):
    """The answer of a process that can serve lookups, with the active encoder and the active detector."""

    model: str
    detector: str


@router.get("/healthz")
async def health() -> Health:
    """Answer 200 while the process lives."""
    return Health(status="alive")


@router.get("/readyz")
@raises(*MODEL_NOT_READY, "503 database_unavailable", "503 storage_unavailable", "503 disk_full")
def readiness(live: Current, db: Db) -> Readiness:
    """Answer 503, with the reason, until lookups work."""
    return Readiness(status="ready", model=live.get_ready(), detector=active_model(db, Task.DETECTION))


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(counters: Counters, db: Db) -> Response:
    """Return Prometheus text, summed over the API processes."""
    with suppress(SQLAlchemyError):  # the other metrics matter most while the database is down
        count, seconds = read_backlog(db)
        counters.unfinished_scans.set(count)
        counters.oldest_scan_seconds.set(seconds)
    return Response(counters.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class CountRequests:
    """Middleware that counts and times requests.

    Labels come from fixed sets, such as the route's pattern, so that clients cannot make new series.
    """

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, note_status)
        finally:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path_format", "other")
            self._metrics.requests.labels(method, route, status).inc()
            self._metrics.request_seconds.labels(method, route).observe(time.perf_counter() - start)
