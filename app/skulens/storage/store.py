import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple, cast

CHUNK = 2**20


class StorageError(Exception):
    """The store cannot be used just now."""


class Stored(NamedTuple):
    name: str
    size: int
    written_at: datetime


def content_hash(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()


def picture_name(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


class FileStore(ABC):
    """Names are our own, never a user's. A file is written before the row that names it.

    Reading one that is not there raises `FileNotFoundError`. Any other failure is a `StorageError`.
    """

    def create(self) -> None:
        """At a start. A store that goes missing later is an outage, and is not made again."""
        self.check()

    @abstractmethod
    def check(self) -> None:
        """Raise unless the store can be used."""

    @abstractmethod
    def put(self, name: str, file: IO[bytes]) -> None:
        """Store all of `file`. It is safe, and whole, before it has that name."""

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def everything(self) -> Iterator[Stored]: ...

    @abstractmethod
    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        """A file's size and its content."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Delete a file, if it is there."""

    @abstractmethod
    def delete_folder(self, name: str) -> None: ...

    def put_path(self, name: str, path: Path) -> None:
        with path.open("rb") as file:
            self.put(name, file)

    def read(self, name: str) -> bytes:
        return b"".join(self.stream(name)[1])

    def copy_to(self, name: str, path: Path) -> None:
        _, chunks = self.stream(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as copy:
            copy.writelines(chunks)

    def lend(self, name: str, path: Path) -> None:
        """Make a file readable at `path`, which must not be written to."""
        self.copy_to(name, path)
