"""Files to upload, in a form that can be sent again from its start."""

import io
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, cast

File = str | os.PathLike[str] | bytes | IO[bytes] | tuple[str, bytes | IO[bytes]]
"""A path, bytes, a file that is open for binary reading, or a pair of a name and one of those two."""

Files = File | Iterable[File]

_DEFAULT_NAME = "upload"
_IN_MEMORY_BYTES = 2**20  # smaller files are read at once, so that 500 crops do not need 500 descriptors


class _Rewindable:
    """A file without its descriptor, by which httpx would take the wrong length for one that decompresses."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


@contextmanager
def multipart(fields: Mapping[str, Files]) -> Iterator[list[tuple[str, Any]]]:
    """Yield the file parts of a form, as httpx takes them. The caller's own open files are left open."""
    with ExitStack() as stack:
        yield [(field, _part(file, stack)) for field, files in fields.items() for file in _each(files)]


def _each(files: Files) -> Iterable[File]:
    is_named = isinstance(files, tuple) and len(files) == 2 and isinstance(files[0], str) and _is_content(files[1])
    if is_named or isinstance(files, str | os.PathLike) or _is_content(files):
        return [cast(File, files)]
    return cast(Iterable[File], files)


def _is_content(value: object) -> bool:
    return isinstance(value, bytes) or hasattr(value, "read")


def _part(file: File, stack: ExitStack) -> tuple[str, bytes | _Rewindable]:
    """Return a file's name and its content."""
    name: object
    content: bytes | IO[bytes]
    if isinstance(file, tuple):
        name, content = file
    elif isinstance(file, str | os.PathLike):
        name = path = Path(file)
        is_small = path.is_file() and path.stat().st_size <= _IN_MEMORY_BYTES
        content = path.read_bytes() if is_small else stack.enter_context(path.open("rb"))
    else:
        name, content = getattr(file, "name", None), file
    if not _is_content(content) or isinstance(content, io.TextIOBase):
        raise TypeError(f"A file must be a path, bytes or a file opened with 'rb', not {type(content).__name__}.")
    return _file_name(name), content if isinstance(content, bytes) else _rewindable(content, stack)


def _file_name(name: object) -> str:
    """Return the last part of a path, with any bytes that are not UTF-8 replaced."""
    last = Path(name).name if isinstance(name, str | Path) else ""
    return os.fsencode(last).decode(errors="replace") or _DEFAULT_NAME


def _rewindable(file: IO[bytes], stack: ExitStack) -> _Rewindable:
    """Return the file itself if it can seek, and otherwise a temporary copy, as a pipe can be read only once."""
    if hasattr(file, "seekable") and file.seekable():
        return _Rewindable(file)
    copy = stack.enter_context(SpooledTemporaryFile(_IN_MEMORY_BYTES))  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return _Rewindable(copy)
