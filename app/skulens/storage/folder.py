import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from skulens.storage.store import CHUNK, FileStore, StorageError


class FolderStore(FileStore):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def check(self) -> None:
        with _explained():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, name: str, file: IO[bytes]) -> None:
        path = self._folder / name
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        with _explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as copy:
                    file.seek(0)
                    shutil.copyfileobj(file, copy, CHUNK)
                    copy.flush()
                    os.fsync(copy.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def exists(self, name: str) -> bool:
        return (self._folder / name).is_file()

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        def chunks() -> Iterator[bytes]:
            with _explained(), (self._folder / name).open("rb") as file:
                while chunk := file.read(CHUNK):
                    yield chunk

        with _explained():
            return (self._folder / name).stat().st_size, chunks()

    def delete(self, name: str) -> None:
        with _explained():
            (self._folder / name).unlink(missing_ok=True)

    def delete_folder(self, name: str) -> None:
        shutil.rmtree(self._folder / name, ignore_errors=True)

    def lend(self, name: str, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to((self._folder / name).resolve(strict=True))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise StorageError(str(error)) from error
