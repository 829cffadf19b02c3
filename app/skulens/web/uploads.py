"""Uploaded pictures, and the threads that work on them."""

from collections.abc import Callable
from functools import partial
from typing import IO, NamedTuple, ParamSpec, TypeVar

import anyio
from fastapi import Form, UploadFile

from skulens import limits
from skulens.problems import Invalid, Problem, TooLarge, Unavailable
from skulens.text import printable
from skulens.vision.decode import TOO_LARGE, ImageError

P = ParamSpec("P")
T = TypeVar("T")

MULTIPART = Form(media_type="multipart/form-data")


class Upload(NamedTuple):
    filename: str
    file: IO[bytes]


def uploads(files: list[UploadFile]) -> list[Upload]:
    return [Upload(file.filename or "", file.file) for file in files]


def refusal_of(image: Upload, error: ImageError) -> Problem:
    refusal = TooLarge if error.code in TOO_LARGE else Invalid
    return refusal(error.code, f"{printable(image.filename)}: {error}", filename=image.filename)


class PictureThreads:
    """Decoding and encoding get threads of their own, so that they never hold up key checks and catalogue reads."""

    def __init__(self) -> None:
        self._limiter = anyio.CapacityLimiter(limits.WORKING_REQUESTS)
        self._admitted = 0

    async def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        if self._admitted >= limits.WORKING_REQUESTS + limits.WAITING_REQUESTS:
            raise Unavailable("busy", f"{limits.WAITING_REQUESTS} requests are waiting already. Try again shortly.")
        self._admitted += 1
        try:
            return await anyio.to_thread.run_sync(partial(work, *args, **kwargs), limiter=self._limiter)
        finally:
            self._admitted -= 1
