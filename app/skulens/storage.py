"""Files, named by the SHA-256 of their content. A file is written before the row that names it."""

import hashlib
import io
import os
import shutil
import uuid
from pathlib import Path
from typing import IO, cast


def content_hash(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()


class FileStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, sha256: str, file: IO[bytes]) -> None:
        """Store `file` under its `content_hash`. It is on disk, and whole, before it has that name."""
        path = self._path(sha256)
        if path.exists():
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as copy:
                file.seek(0)
                shutil.copyfileobj(file, copy)
                copy.flush()
                os.fsync(copy.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def read(self, sha256: str) -> bytes:
        return self._path(sha256).read_bytes()

    def _path(self, sha256: str) -> Path:
        return self._folder / sha256[:2] / sha256
