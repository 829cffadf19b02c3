"""The file store in an S3 bucket."""

import io
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import IO, TYPE_CHECKING, TypeVar

from obstore import exceptions, store

from skulens.storage.store import CHUNK, STREAM_CHUNK, FileStore, StorageError, StoredFile

if TYPE_CHECKING:
    from obstore import GetOptions
    from obstore.store import ClientConfig

T = TypeVar("T")

_PART = 8 * CHUNK  # S3 takes 10,000 parts, so a file may have 78 GiB
_PART_TIME = timedelta(minutes=15)
_SILENCE = timedelta(minutes=1)
_SLOW_DOWN_PAUSES = (1, 2, 4, 8, 16)  # seconds
_NO_BUCKET = "The bucket does not exist."


class S3Store(FileStore):
    """A file store in S3. The address, the region and the credentials come from the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        # Plain HTTP is used only if the endpoint says so.
        options: ClientConfig = {"allow_http": True, "timeout": timedelta(hours=6)}
        with _translate_errors():
            self._bucket = store.S3Store.from_url(
                url,
                client_options={**options, "read_timeout": _SILENCE},
                retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=30)},
            )
            # A read timeout runs from the start of a request until its answer begins, so it would cap a whole upload.
            self._for_uploads = store.S3Store.from_url(url, client_options={**options, "timeout": _PART_TIME})

    def check(self) -> None:
        try:
            _patiently(lambda: self._bucket.list_with_delimiter("encoders"))
        except FileNotFoundError as error:
            raise StorageError(_NO_BUCKET) from error

    def put(self, name: str, file: IO[bytes]) -> None:
        def send() -> None:
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            content = file.read() if size <= _PART else iter(lambda: file.read(_PART), b"")
            bucket = self._bucket if size <= CHUNK else self._for_uploads
            bucket.put(name, content, chunk_size=_PART, max_concurrency=4)

        _patiently(send)

    def exists(self, name: str) -> bool:
        try:
            return bool(_patiently(lambda: self._bucket.head(name)))
        except FileNotFoundError:
            self.check()  # as the answer to a HEAD does not say what is missing
            return False

    def list_files(self) -> Iterator[StoredFile]:
        with _translate_errors():
            for page in self._bucket.list(chunk_size=1_000):
                yield from (StoredFile(each["path"], each["size"], each["last_modified"]) for each in page)

    def stream(self, name: str) -> tuple[int, Iterator[bytes]]:
        first = _patiently(lambda: self._bucket.get(name))
        size, e_tag = first.meta["size"], first.meta["e_tag"]

        def chunks() -> Iterator[bytes]:
            """Go on from where a download broke off, for as long as each try gets further."""
            answer, done = first, 0
            while True:
                start = done
                try:
                    with _translate_errors():
                        for chunk in answer.stream(STREAM_CHUNK):
                            done += len(chunk)
                            yield bytes(chunk)
                    return
                except StorageError:
                    if done == start or done >= size:
                        raise
                rest: GetOptions = {"range": {"offset": done}, "if_match": e_tag}
                answer = _patiently(partial(self._bucket.get, name, options=rest))

        return size, chunks()

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            _patiently(lambda: self._bucket.delete(name))

    def delete_folder(self, name: str) -> None:
        with _translate_errors():
            for page in self._bucket.list(name):
                self._bucket.delete([each["path"] for each in page])


def _patiently(call: Callable[[], T]) -> T:
    """Return what a request to S3 gives, and repeat it while S3 asks us to slow down.

    obstore's own retries are over within a second, which suits a server that cannot be reached.
    """
    for pause in _SLOW_DOWN_PAUSES:
        try:
            with _translate_errors():
                return call()
        except StorageError as error:
            if not re.search("SlowDown|503 Service Unavailable", str(error.__cause__)):
                raise
        time.sleep(pause * random.uniform(0.5, 1))
    with _translate_errors():
        return call()


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Turn obstore's errors into `StorageError`. A missing bucket is one too, and no missing file."""
    try:
        yield
    except exceptions.BaseError as error:
        raise StorageError(str(error).partition("\n")[0]) from error
    except FileNotFoundError as error:
        if "NoSuchBucket" in str(error):
            raise StorageError(_NO_BUCKET) from error
        raise
