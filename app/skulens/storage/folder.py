"""The file store in a local folder."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from skulens.storage.links import link_or_copy
from skulens.storage.store import CHUNK, STREAM_CHUNK, DamagedFile, FileStore, StorageError, StoredFile, hash_in


class FolderStore(FileStore):
    """A file store in a folder. It lends a file as a symbolic link where it may."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def create(self) -> None:
        with _translate_errors():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def check(self) -> None:
        with _translate_errors():
            if not self._folder.is_dir():
                raise StorageError(f"The folder {self._folder} is not there.")

    def put(self, name: str, file: IO[bytes]) -> None:
        path = self._folder / name
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        self.check()
        with _translate_errors():
            self._make_folder(path.parent)
            try:
                with partial.open("wb") as copy:
                    file.seek(0)
                    shutil.copyfileobj(file, copy, CHUNK)
                    copy.flush()
                    os.fsync(copy.fileno())
                partial.replace(path)
                _fsync_folder(path.parent)
            finally:
                partial.unlink(missing_ok=True)

    def exists(self, name: str) -> bool:
        self.check()
        with _translate_errors():
            return (self._folder / name).is_file()

    def list_files(self) -> Iterator[StoredFile]:
        self.check()
        with _translate_errors():
            for folder, _, names in os.walk(self._folder):
                for path in (Path(folder, name) for name in names):
                    with suppress(FileNotFoundError):
                        stat = path.stat()
                        name = path.relative_to(self._folder).as_posix()
                        yield StoredFile(name, stat.st_size, datetime.fromtimestamp(stat.st_mtime, UTC))

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        def chunks() -> Iterator[bytes]:
            with _translate_errors(), (self._folder / name).open("rb") as file:
                while chunk := file.read(STREAM_CHUNK):
                    yield chunk

        self.check()
        with _translate_errors():
            return (self._folder / name).stat().st_size, chunks()

    def delete(self, name: str) -> None:
        with _translate_errors():
            (self._folder / name).unlink(missing_ok=True)

    def delete_folder(self, name: str) -> None:
        shutil.rmtree(self._folder / name, ignore_errors=True)

    def lend(self, name: str, path: Path) -> None:
        self.check()
        path.parent.mkdir(parents=True, exist_ok=True)
        source = (self._folder / name).resolve(strict=True)
        if hash_in(name) and not self.is_intact(name):
            raise DamagedFile(f"{name} does not match its hash.")
        link_or_copy(source, path)

    def _make_folder(self, folder: Path) -> None:
        """Create a folder and its missing parents, and flush each new name to disk."""
        if not folder.is_dir():
            self._make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            _fsync_folder(folder.parent)


def _fsync_folder(folder: Path) -> None:
    """Flush a folder's entries to disk.

    Otherwise a power cut could lose a new name, though its file and the row that names it are safe.
    """
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Turn every `OSError` but a missing file into `StorageError`."""
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise StorageError(str(error)) from error
