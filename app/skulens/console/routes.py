"""The console's page, its static files, and the routes that sign a browser in and out."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from skulens.core import limits
from skulens.keys import sessions
from skulens.recipes.encoders import ENCODERS
from skulens.recipes.methods import METHOD_SPECS
from skulens.recipes.presets import PRESETS
from skulens.recipes.settings import Settings
from skulens.registry.schemas import MIN_QUERIES
from skulens.web.callers import Caller, Role
from skulens.web.guard import SESSION_COOKIE, by_key, by_session, csrf_token
from skulens.web.headers import HOLDS_SECRET
from skulens.web.state import Db

_STATIC = Path(__file__).parent / "static"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"  # so no text can become markup
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

# What the training form's own fields come to with each preset, and with none.
_PRESETS = {
    name: {field: preset.get(field, getattr(Settings, field)) for field in ("method", "encoder", "epochs")}
    for name, preset in {"": {}, **PRESETS}.items()
}

router = APIRouter(include_in_schema=False)

SignedIn = Annotated[Caller | None, Depends(by_session)]


class Assets(StaticFiles):
    """The console's scripts, styles and images."""

    def __init__(self) -> None:
        super().__init__(directory=_STATIC)

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        """Add the headers that make a browser revalidate each file, so an upgrade never mixes two releases."""
        response = super().file_response(*args, **kwargs)
        response.headers.update(_HEADERS)
        return response


class Session(BaseModel):
    """What a signed-in page needs to know: who it is, its CSRF token, and the choices for training."""

    name: str
    role: Role
    csrf_token: str
    methods: list[str] = list(METHOD_SPECS)
    encoders: list[str] = ENCODERS
    presets: dict[str, dict[str, Any]] = _PRESETS
    min_queries: int = MIN_QUERIES


@router.get("/")
async def console() -> Response:
    """Serve the console's one page."""
    return FileResponse(_STATIC / "index.html", headers=_HEADERS)


@router.get("/console/session", dependencies=[HOLDS_SECRET])
def read_session(caller: SignedIn, request: Request) -> Session | None:
    """Return this browser's session, or null if it is not signed in."""
    return _show(caller, request.cookies[SESSION_COOKIE]) if caller else None


@router.post("/console/session", dependencies=[HOLDS_SECRET])
def sign_in(caller: Annotated[Caller, Depends(by_key)], db: Db, request: Request, response: Response) -> Session:
    """Exchange a key for a session cookie. The key comes in a header, which no other site's page can send."""
    token = sessions.open_session(db, caller)
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https")
    response.set_cookie(
        SESSION_COOKIE, token, limits.SESSION_HOURS * 3600, secure=secure, httponly=True, samesite="strict"
    )
    return _show(caller, token)


@router.delete("/console/session", status_code=204)
def sign_out(caller: SignedIn, db: Db, request: Request, response: Response) -> None:
    """End this browser's session, if it has one."""
    if caller:
        sessions.close_session(db, request.cookies[SESSION_COOKIE])
        response.delete_cookie(SESSION_COOKIE)


def _show(caller: Caller, token: str) -> Session:
    return Session(name=caller.name, role=caller.role, csrf_token=csrf_token(token))
