"""Route parameters by which a POST honours `Idempotency-Key`. The guard gives a retry the first answer."""

from typing import Annotated

from fastapi import Depends, Header, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from skulens.receipts.service import Receipt, hash_request
from skulens.storage import content_hash
from skulens.web.guard import replay_if_answered

_KEY_HELP = "Any text of your own. Repeating a request with it changes nothing, and gives what the first one made."
_KEY_HEADER = Header(alias="Idempotency-Key", pattern=r"^[ -~]{1,255}$", description=_KEY_HELP)
IdempotencyKey = Annotated[str | None, _KEY_HEADER]


async def _receipt(request: Request, key: IdempotencyKey = None) -> Receipt:
    return await _open(request, key, None)


async def _secret_receipt(request: Request, key: IdempotencyKey = None) -> Receipt:
    return await _open(request, key, request.state.credential)


async def _open(request: Request, key: str | None, credential: str | None) -> Receipt:
    """Return a request's receipt, unless it has been answered before."""
    request_hash = hash_request(request.url.path, await _content(request)) if key else ""
    owner, status = request.state.caller.key, request.scope["route"].status_code or 200
    receipt = Receipt(owner=owner, key=key, request_hash=request_hash, status=status, credential=credential)
    if key:
        request.state.receipt = receipt
        await replay_if_answered(request)
    return receipt


async def _content(request: Request) -> object:
    """Return what a request's body says, apart from how it is encoded. FastAPI has read it already."""
    if not request.headers.get("content-type", "").lower().startswith(("multipart/", "application/x-www-form")):
        try:
            return await request.json()
        except ValueError:
            return None  # it is empty, or is about to be refused
    parts = sorted((await request.form()).multi_items(), key=lambda part: part[0])
    return [
        (name, await run_in_threadpool(content_hash, value.file) if isinstance(value, UploadFile) else value)
        for name, value in parts
    ]


# The route hands this to its service, which keeps the answer in the same transaction as its work.
CurrentReceipt = Annotated[Receipt, Depends(_receipt)]
SecretReceipt = Annotated[Receipt, Depends(_secret_receipt)]  # for an answer that holds a secret
# For the `dependencies` of a route that a prompt retry does not harm anyway. Its answer is kept after its work.
ONCE = Depends(_receipt)
