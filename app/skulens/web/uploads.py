"""Multipart forms: their limits, and the pictures that they carry."""

import re
from typing import IO, NamedTuple

from fastapi import Form, UploadFile
from python_multipart import MultipartParser

from skulens.core import limits
from skulens.core.problems import Invalid, Problem, TooLarge
from skulens.core.text import printable
from skulens.vision.decoder import TOO_LARGE, ImageError

MULTIPART = Form(media_type="multipart/form-data")
FILE_FIELDS = ("file", "image", "images")  # what every form calls its files
MAX_FIELDS = 1_000  # text fields in a form
MAX_FIELD_BYTES = 2**20


class FormLimiter(MultipartParser):
    """A parser that keeps nothing of a multipart body, and raises `TooLarge` once the body passes a limit.

    Starlette enforces the same limits, but raises one exception for all of them and for a malformed body. This sees
    each chunk first, so that each limit has its own error code.
    """

    def __init__(self, boundary: bytes) -> None:
        super().__init__(boundary, {"on_header_value": self._read_header, "on_headers_finished": self._count_part})
        self._files = self._fields = self._field_bytes = 0
        self._headers = bytearray()

    def _read_header(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def _count_part(self) -> None:
        is_file = bool(re.search(rb";\s*filename", self._headers, re.IGNORECASE))
        self._files += is_file
        self._fields += not is_file
        if self._files > limits.IMAGES:
            raise TooLarge("too_many_images", f"A request takes at most {limits.IMAGES} images.")
        if self._fields > MAX_FIELDS:
            raise TooLarge("request_too_large", f"Too many fields. Maximum number of fields is {MAX_FIELDS}.")
        self._headers, self._field_bytes = bytearray(), 0
        self.set_callback("part_data", None if is_file else self._measure_field)

    def _measure_field(self, data: bytes, start: int, end: int) -> None:
        self._field_bytes += end - start
        if self._field_bytes > MAX_FIELD_BYTES:
            raise TooLarge("request_too_large", f"Part exceeded maximum size of {MAX_FIELD_BYTES // 1024}KB.")


class Upload(NamedTuple):
    """An uploaded file and the name that the client gave it."""

    filename: str
    file: IO[bytes]


def uploads(files: list[UploadFile]) -> list[Upload]:
    """Convert FastAPI's uploads to the plain kind that services take."""
    return [Upload(file.filename or "", file.file) for file in files]


def image_problem(image: Upload, error: ImageError) -> Problem:
    """Return the 413 or 422 problem that refuses an unusable picture."""
    refusal = TooLarge if error.code in TOO_LARGE else Invalid
    return refusal(error.code, f"{printable(image.filename)}: {error}", filename=image.filename)
