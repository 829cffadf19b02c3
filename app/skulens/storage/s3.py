"""The file store in an S3 bucket."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import IO

from obstore import exceptions, store

from skulens.storage.store import CHUNK, FileStore, StorageError, StoredFile

_PART = 8 * CHUNK  # S3 takes 10,000 parts, so a file may have 78 GiB


class S3Store(FileStore):
    """A file store in S3. The address, the region and the credentials come from the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        with _translate_errors():
            self._bucket = store.S3Store.from_url(
                url,
                # Plain HTTP is used only if the endpoint says so.
                client_options={
                    "allow_http": True,
                    "timeout": timedelta(hours=6),
                    "read_timeout": timedelta(minutes=1),
                },
                retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=30)},
            )

    def check(self) -> None:
        with _translate_errors():
            self._bucket.list_with_delimiter("encoders")

    def put(self, name: str, file: IO[bytes]) -> None:
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        with _translate_errors():
            content = file.read() if size <= _PART else iter(lambda: file.read(_PART), b"")
            self._bucket.put(name, content, chunk_size=_PART, max_concurrency=4)

    def exists(self, name: str) -> bool:
        with suppress(FileNotFoundError), _translate_errors():
            return bool(self._bucket.head(name))
        return False

    def list_files(self) -> Iterator[StoredFile]:
        with _translate_errors():
            for page in self._bucket.list(chunk_size=1_000):
                yield from (StoredFile(each["path"], each["size"], each["last_modified"]) for each in page)

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        with _translate_errors():
            answer = self._bucket.get(name)
            size = answer.meta["size"]

        def chunks() -> Iterator[bytes]:
            with _translate_errors():
                yield from map(bytes, answer.stream(CHUNK))

        return size, chunks()

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), _translate_errors():
            self._bucket.delete(name)

    def delete_folder(self, name: str) -> None:
        with _translate_errors():
            for page in self._bucket.list(name):
                self._bucket.delete([each["path"] for each in page])


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Turn obstore's errors into `StorageError`."""
    try:
        yield
    except exceptions.BaseError as error:
        raise StorageError(str(error).partition("\n")[0]) from error
