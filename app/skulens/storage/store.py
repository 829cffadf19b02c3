"""The interface of a file store, and the names of files that are stored by their hash."""

import hashlib
import io
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple, cast

CHUNK = 2**20
STREAM_CHUNK = 2**18  # each download that waits for its client holds one


class StorageError(Exception):
    """An outage or another failure of the store itself."""


class DamagedFile(FileNotFoundError):
    """A file whose content does not match the hash in its name, and so is as good as lost."""


class StoredFile(NamedTuple):
    """One entry in the listing of a store."""

    name: str
    size: int
    written_at: datetime


def content_hash(file: IO[bytes]) -> str:
    """Return the SHA-256 of a whole file, in hexadecimal, and leave the file at its start."""
    file.seek(0)
    digest = hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256")
    file.seek(0)
    return digest.hexdigest()


def picture_name(sha256: str) -> str:
    """Return the name under which the picture with this hash is stored."""
    return f"{sha256[:2]}/{sha256}"


def hash_in(name: str) -> str | None:
    """Return the SHA-256 that a file is named by, as pictures and uploaded weights are."""
    found = re.search(r"[/_]([0-9a-f]{64})(\.\w+)?$", name)
    return found[1] if found else None


class FileStore(ABC):
    """A store of files by name. Names are our own, never a user's. A file is written before the row that names it.

    Reading one that is not there raises `FileNotFoundError`. `read`, `copy_to` and `lend` check a file that is named by
    its hash, and raise `DamagedFile`. Any other failure is a `StorageError`.
    """

    def create(self) -> None:
        """Prepare the store at start-up. A store that goes missing later is an outage, and is not made again."""
        self.check()

    @abstractmethod
    def check(self) -> None:
        """Raise `StorageError` unless the store can be used."""

    @abstractmethod
    def put(self, name: str, file: IO[bytes]) -> None:
        """Store all of `file` atomically: it is whole and durable before it has that name."""

    @abstractmethod
    def exists(self, name: str) -> bool:
        """Return whether a file is there."""

    @abstractmethod
    def list_files(self) -> Iterator[StoredFile]:
        """List every file in the store."""

    @abstractmethod
    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        """Return a file's size, and its content in chunks of about `STREAM_CHUNK` bytes."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Delete a file, if it is there."""

    @abstractmethod
    def delete_folder(self, name: str) -> None:
        """Delete a folder and all that is in it."""

    def put_path(self, name: str, path: Path) -> None:
        """Store the local file at `path`."""
        with path.open("rb") as file:
            self.put(name, file)

    def ensure(self, name: str, file: IO[bytes]) -> None:
        """Store a file that is named by its hash, unless an intact copy is there. This repairs a damaged one."""
        if not self.is_intact(name):
            self.put(name, file)

    def is_intact(self, name: str) -> bool:
        """Return whether a file is there, and matches any hash in its name."""
        with suppress(FileNotFoundError):
            return all(self._checked_chunks(name))
        return False

    def read(self, name: str) -> bytes:
        """Return a file's content."""
        return b"".join(self._checked_chunks(name))

    def stream_checked(self, name: str) -> tuple[int, Iterator[bytes]]:
        """Return what `stream` does, after a first pass that raises if the file is damaged."""
        size, chunks = self.stream(name)
        if size <= CHUNK:
            return size, iter([b"".join(self._checked(name, chunks))])
        deque(self._checked(name, chunks), maxlen=0)
        return self.stream(name)

    def copy_to(self, name: str, path: Path) -> None:
        """Copy a file to the local `path`. If the file is missing or damaged, nothing is left there."""
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("wb") as copy:
                copy.writelines(self._checked_chunks(name))
        except FileNotFoundError:
            path.unlink(missing_ok=True)
            raise

    def lend(self, name: str, path: Path) -> None:
        """Make a file readable at `path`, which must not be written to."""
        self.copy_to(name, path)

    def _checked_chunks(self, name: str) -> Iterator[bytes]:
        yield from self._checked(name, self.stream(name)[1])

    @staticmethod
    def _checked(name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Yield a file's chunks, and at their end raise `DamagedFile` if they do not match a hash in its name."""
        digest = hashlib.sha256()
        for chunk in filter(None, chunks):
            digest.update(chunk)
            yield chunk
        if hash_in(name) not in (None, digest.hexdigest()):
            raise DamagedFile(f"{name} does not match its hash.")
