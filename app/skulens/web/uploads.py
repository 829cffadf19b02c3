"""Uploaded pictures."""

from typing import IO, NamedTuple

from fastapi import Form, UploadFile

from skulens.core.problems import Invalid, Problem, TooLarge
from skulens.core.text import printable
from skulens.vision.decoder import TOO_LARGE, ImageError

MULTIPART = Form(media_type="multipart/form-data")


class Upload(NamedTuple):
    filename: str
    file: IO[bytes]


def uploads(files: list[UploadFile]) -> list[Upload]:
    return [Upload(file.filename or "", file.file) for file in files]


def refusal_of(image: Upload, error: ImageError) -> Problem:
    refusal = TooLarge if error.code in TOO_LARGE else Invalid
    return refusal(error.code, f"{printable(image.filename)}: {error}", filename=image.filename)
