import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from skulens.storage.store import CHUNK, DamagedFile, FileStore, StorageError, Stored, hash_in


class FolderStore(FileStore):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def create(self) -> None:
        with _explained():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def check(self) -> None:
        with _explained():
            if not self._folder.is_dir():
                raise StorageError(f"The folder {self._folder} is not there.")

    def put(self, name: str, file: IO[bytes]) -> None:
        path = self._folder / name
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        self.check()
        with _explained():
            self._make(path.parent)
            try:
                with partial.open("wb") as copy:
                    file.seek(0)
                    shutil.copyfileobj(file, copy, CHUNK)
                    copy.flush()
                    os.fsync(copy.fileno())
                partial.replace(path)
                _sync(path.parent)
            finally:
                partial.unlink(missing_ok=True)

    def exists(self, name: str) -> bool:
        self.check()
        with _explained():
            return (self._folder / name).is_file()

    def everything(self) -> Iterator[Stored]:
        self.check()
        with _explained():
            for folder, _, names in os.walk(self._folder):
                for path in (Path(folder, name) for name in names):
                    with suppress(FileNotFoundError):
                        facts, name = path.stat(), path.relative_to(self._folder).as_posix()
                        yield Stored(name, facts.st_size, datetime.fromtimestamp(facts.st_mtime, UTC))

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        def chunks() -> Iterator[bytes]:
            with _explained(), (self._folder / name).open("rb") as file:
                while chunk := file.read(CHUNK):
                    yield chunk

        self.check()
        with _explained():
            return (self._folder / name).stat().st_size, chunks()

    def delete(self, name: str) -> None:
        with _explained():
            (self._folder / name).unlink(missing_ok=True)

    def delete_folder(self, name: str) -> None:
        shutil.rmtree(self._folder / name, ignore_errors=True)

    def lend(self, name: str, path: Path) -> None:
        self.check()
        path.parent.mkdir(parents=True, exist_ok=True)
        source = (self._folder / name).resolve(strict=True)
        if hash_in(name) and not self.is_intact(name):
            raise DamagedFile(f"{name} does not match its hash.")
        path.symlink_to(source)

    def _make(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make(folder.parent)
            folder.mkdir(exist_ok=True)
            _sync(folder.parent)


def _sync(folder: Path) -> None:
    """Or a power cut could lose a new name, though its file and the row that names it are safe."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise StorageError(str(error)) from error
