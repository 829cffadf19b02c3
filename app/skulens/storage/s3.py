import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import IO

from obstore import exceptions, store

from skulens.storage.store import CHUNK, FileStore, StorageError, Stored

_PART = 8 * CHUNK  # S3 takes 10,000 parts, so a file may have 78 GiB


class S3Store(FileStore):
    """The address, the region and the credentials come from the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        with _explained():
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
        with _explained():
            self._bucket.list_with_delimiter("encoders")

    def put(self, name: str, file: IO[bytes]) -> None:
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        with _explained():
            content = file.read() if size <= _PART else iter(lambda: file.read(_PART), b"")
            self._bucket.put(name, content, chunk_size=_PART, max_concurrency=4)

    def exists(self, name: str) -> bool:
        with suppress(FileNotFoundError), _explained():
            return bool(self._bucket.head(name))
        return False

    def everything(self) -> Iterator[Stored]:
        with _explained():
            for page in self._bucket.list(chunk_size=1_000):
                yield from (Stored(each["path"], each["size"], each["last_modified"]) for each in page)

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        with _explained():
            answer = self._bucket.get(name)
            size = answer.meta["size"]

        def chunks() -> Iterator[bytes]:
            with _explained():
                yield from map(bytes, answer.stream(CHUNK))

        return size, chunks()

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), _explained():
            self._bucket.delete(name)

    def delete_folder(self, name: str) -> None:
        with _explained():
            for page in self._bucket.list(name):
                self._bucket.delete([each["path"] for each in page])


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except exceptions.BaseError as error:
        raise StorageError(str(error).partition("\n")[0]) from error
