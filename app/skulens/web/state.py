"""Route parameters that inject the parts of an API process, which `server.app` makes."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request

from skulens.core.database import Database
from skulens.core.metrics import Metrics
from skulens.core.paging import Paging
from skulens.storage import FileStore
from skulens.web.admission import InferencePool, LanePool
from skulens.web.callers import Caller
from skulens.web.declarations import MODEL_NOT_READY, raises


def app_state(name: str) -> Any:
    """Return a dependency on `app.state.<name>`."""

    async def get(request: Request) -> Any:
        return getattr(request.app.state, name)

    return Depends(get)


async def _caller(request: Request) -> Any:
    return request.state.caller


@raises("429 busy", "503 busy", *MODEL_NOT_READY)
async def _inference_pool(request: Request) -> InferencePool:
    return InferencePool(request.app.state.admission, request.state.caller, request.is_disconnected)


def _lane(name: str) -> Any:
    """Return a dependency on one of admission control's lanes."""

    @raises("503 busy")
    async def get(request: Request) -> LanePool:
        admission = request.app.state.admission
        return LanePool(admission, getattr(admission, name), request.state.caller.key, request.is_disconnected)

    return Depends(get)


CurrentCaller = Annotated[Caller, Depends(_caller)]
Db = Annotated[Database, app_state("database")]
Files = Annotated[FileStore, app_state("files")]
Counters = Annotated[Metrics, app_state("metrics")]
Threads = Annotated[InferencePool, Depends(_inference_pool)]
PictureThreads = Annotated[LanePool, _lane("pictures")]
ReportThreads = Annotated[LanePool, _lane("reports")]
PageQuery = Annotated[Paging, Query()]
