"""Weights files that users bring, for a job to start from. Each is named by its content."""

import re
from typing import IO

from skulens.core.problems import NotFound
from skulens.storage import FileStore, content_hash
from skulens.storage.ownership import FileKind, Subject

SUBJECT = Subject(files=[FileKind(folder="weights", name="weights_.+")])


def add_weights(files: FileStore, *, file: IO[bytes], filename: str) -> str:
    """Store a weights file, and return its id."""
    suffix = ".safetensors" if filename.lower().endswith(".safetensors") else ".pt"
    weights_id = f"weights_{content_hash(file)}{suffix}"
    files.ensure(weights_file(weights_id), file)
    return weights_id


def delete_weights(files: FileStore, *, weights_id: str) -> None:
    """Delete a weights file, or raise `NotFound`."""
    require_weights(files, weights_id)
    files.delete(weights_file(weights_id))


def is_weights_id(text: str) -> bool:
    """Return whether text has the form of a weights id."""
    return bool(re.fullmatch(r"weights_[0-9a-f]{64}\.(safetensors|pt)", text))


def weights_file(weights_id: str) -> str:
    """Return the name of a weights file in the file store."""
    return f"weights/{weights_id}"


def require_weights(files: FileStore, weights_id: str) -> None:
    """Raise `NotFound` unless these weights are stored."""
    if not (is_weights_id(weights_id) and files.exists(weights_file(weights_id))):
        raise NotFound("weights_not_found", f"There are no weights {weights_id[:90]!r}. POST /v1/weights takes a file.")
