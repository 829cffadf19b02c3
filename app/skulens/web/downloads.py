from collections.abc import Iterator
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

ZIP = "application/zip"


def answers_with(media_type: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    return {200: {"content": {media_type: {}}}}


def download(size: int, chunks: Iterator[bytes], *, filename: str, media_type: str) -> Response:
    """`filename` is our own, never a user's."""
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{filename}"',
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(chunks, media_type=media_type, headers=headers)
