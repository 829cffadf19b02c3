"""Route parameters that inject the parts of an API process, which `server.app` makes."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request

from skulens.core.database import Database
from skulens.core.metrics import Metrics
from skulens.core.paging import Paging
from skulens.storage import FileStore
from skulens.web.admission import Turn
from skulens.web.callers import Caller


def part(name: str) -> Any:
    """Return a dependency on `app.state.<name>`."""

    async def get(request: Request) -> Any:
        return getattr(request.app.state, name)

    return Depends(get)


async def _caller(request: Request) -> Any:
    return request.state.caller


async def _turn(request: Request) -> Turn:
    return Turn(request.app.state.admission, request.state.caller, request.is_disconnected)


Who = Annotated[Caller, Depends(_caller)]
Db = Annotated[Database, part("database")]
Files = Annotated[FileStore, part("files")]
Counters = Annotated[Metrics, part("metrics")]
Threads = Annotated[Turn, Depends(_turn)]
PageQuery = Annotated[Paging, Query()]
