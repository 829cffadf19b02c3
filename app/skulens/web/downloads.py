"""Responses that send a file."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from fastapi import Response
from fastapi.responses import StreamingResponse

from skulens.core.spreadsheets import ENCODING, csv_writer
from skulens.web.openapi import header_references

ZIP = "application/zip"

TableFormat = Literal["csv", "xlsx"]

_TABLE_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}


def file_responses(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` of a route that sends a picture, or an attachment, of one of these media types."""
    text, binary = {"type": "string"}, {"type": "string", "format": "binary"}
    content = {each: {"schema": text if each.startswith("text/") else binary} for each in media_types}
    if not any(each.startswith("text/") for each in media_types):
        content["application/octet-stream"] = {"schema": binary}  # the only type of file that some generators know
    is_picture = media_types[0].startswith("image/")
    return {200: {"content": content, "headers": {} if is_picture else header_references("Content-Disposition")}}


TABLE_RESPONSES = file_responses(*_TABLE_TYPES.values())


def download(size: int, chunks: Iterator[bytes], *, filename: str, media_type: str) -> Response:
    """Stream a file as an attachment. `filename` is not escaped, so it must never come from a user."""
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{filename}"',
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(chunks, media_type=media_type, headers=headers)


def stream_picture(size: int, chunks: Iterator[bytes], media_type: str, headers: Mapping[str, str] = {}) -> Response:
    """Stream a stored picture, for a browser to show."""
    own = {"Content-Length": str(size), "X-Content-Type-Options": "nosniff"}
    return StreamingResponse(chunks, media_type=media_type, headers={**headers, **own})


def download_table(title: str, form: TableFormat, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    """Send a table as a CSV file or a workbook, in which text stays text. `title` must never come from a user."""
    if form == "csv":
        write = csv_writer(text := io.StringIO(), header)
        for row in rows:
            write(row)
        content = text.getvalue().encode(ENCODING)
    else:
        from openpyxl import Workbook  # which takes a tenth of a second to import

        from skulens.core.workbooks import write_sheets

        write_sheets(book := Workbook(write_only=True), title.partition("-")[0].capitalize(), header, rows)
        book.save(file := io.BytesIO())
        content = file.getvalue()
    return download(len(content), iter([content]), filename=f"{title}.{form}", media_type=_TABLE_TYPES[form])
