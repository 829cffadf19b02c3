"""The response headers that clients read. The OpenAPI document describes them, and CORS exposes them."""

from fastapi import Depends, Response

IGNORED_PARAMETERS = "Skulens-Ignored-Parameters"

RESPONSE_HEADERS = {
    "Content-Disposition": "A name under which to save the file.",
    "ETag": "Send it as `If-Match` with a write, which is then refused if someone has changed this since.",
    "Idempotent-Replayed": "`true`, if this is the first answer to an `Idempotency-Key`, and nothing was done now.",
    "Location": "The path at which to read what was made.",
    "Preference-Applied": "`wait=SECONDS`, if the wait was granted. Without it, pause before you ask again.",
    "Retry-After": "The seconds to wait before the request is sent again.",
    IGNORED_PARAMETERS: "The query parameters that the route does not take: percent-encoded, and separated by commas.",
    "WWW-Authenticate": "`Bearer`.",
}


async def _forbid_storing(response: Response) -> None:
    response.headers["Cache-Control"] = "no-store"


# For the `dependencies` of a route whose answer holds a secret. The answer is then neither cached nor compressed.
HOLDS_SECRET = Depends(_forbid_storing)
