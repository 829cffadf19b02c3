"""Responses that send a file."""

from collections.abc import Iterator
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

ZIP = "application/zip"


def file_responses(media_type: str) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` of a route that sends this media type."""
    return {200: {"content": {media_type: {}}}}


def download(size: int, chunks: Iterator[bytes], *, filename: str, media_type: str) -> Response:
    """Stream a file as an attachment. `filename` is not escaped, so it must never come from a user."""
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{filename}"',
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(chunks, media_type=media_type, headers=headers)
