"""Safe reading of users' ZIP files, which are checked as a whole before any entry is read."""

import copy
import errno
import lzma
import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo, is_zipfile

from inflate64 import Inflater

from skulens.core import limits
from skulens.core.problems import Invalid, TooLarge

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}
_CORRUPTION_ERRORS = (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)
_DEFLATE64 = 9  # the method with which Windows packs a large folder. `zipfile` does not have it
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 1_024


def require_zip(file: IO[bytes]) -> None:
    """Raise `Invalid` unless a file ends as a ZIP does. This check is quick enough for a request."""
    try:
        if is_zipfile(file):
            return
    except BadZipFile as error:  # one part of a split ZIP
        raise _broken(str(error)) from error
    raise Invalid("broken_zip", "The file is not a ZIP, or its end is cut off. Pack it again, and send all of it.")


class Archive:
    """An open ZIP, whose `entries` are its files by path, without the hidden ones. Threads may share it."""

    def __init__(self, packed: ZipFile) -> None:
        self._packed = packed
        self.entries = _visible_entries(packed.infolist())

    def read(self, path: str) -> bytes:
        """Return an entry's content."""
        with _translate_errors():
            return b"".join(_chunks(self._packed, self.entries[path]))

    def copy(self, path: str, file: IO[bytes]) -> None:
        """Write an entry's content to an open file."""
        with _translate_errors():
            file.writelines(_chunks(self._packed, self.entries[path]))


@contextmanager
def open_archive(file: Path, *, max_bytes: int) -> Iterator[Archive]:
    """Open a ZIP, after checking its paths and that it unpacks to at most `max_bytes`.

    Raises `Invalid` if it is broken or unsafe, and `TooLarge` if it is over a limit.
    """
    with _translate_errors():
        packed = _open(file)
    with packed:
        _check_size(packed.infolist(), file.stat().st_size, max_bytes)
        yield Archive(packed)


def unpack(file: Path, folder: Path, *, max_bytes: int, progress: Callable[[float], None]) -> None:
    """Unpack a ZIP into the new `folder`, as plain files.

    Hidden files are left out, and so is any folder that wraps all the rest.
    """
    with open_archive(file, max_bytes=max_bytes) as archive:
        folder.mkdir(parents=True)
        wrapper = common_folder(archive.entries)
        for i, path in enumerate(archive.entries):
            progress(i / len(archive.entries))
            target = folder / path.removeprefix(wrapper)
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("xb") as unpacked:
                    archive.copy(path, unpacked)
            except (FileExistsError, NotADirectoryError):
                raise _duplicate(path) from None


def is_intact_zip(file: Path) -> bool:
    """Return whether a file is a ZIP in which every entry matches its checksum."""
    with suppress(Invalid), _translate_errors(), _open(file) as packed:
        for entry in packed.infolist():
            deque(_chunks(packed, entry), maxlen=0)
        return True
    return False


def common_folder(paths: Iterable[str]) -> str:
    """Return the folder that all of `paths` lie in, with a slash at the end, or an empty string."""
    return "".join(os.path.commonprefix(list(paths)).rpartition("/")[:2])  # noqa: RUF071


def is_hidden(name: str) -> bool:
    """Return whether a file or a folder is one that systems and programs leave beside a person's own."""
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def visible_files(folder: Path) -> Iterator[Path]:
    """Yield the files below `folder` in sorted order, without the hidden ones, as a ZIP of it would be read."""
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        yield from (Path(parent, name) for name in sorted(names) if not is_hidden(name))


def _open(archive: Path) -> ZipFile:
    try:
        return ZipFile(archive, metadata_encoding="utf-8")  # macOS and Linux write UTF-8 without setting its flag
    except UnicodeDecodeError:
        return ZipFile(archive, metadata_encoding="cp850")  # Western Windows; it has the letters of cp437 too


def _chunks(packed: ZipFile, entry: ZipInfo) -> Iterator[bytes]:
    """Yield an entry's content, up to the size that it declares. Raises `BadZipFile` if its checksum is wrong."""
    if entry.compress_type != _DEFLATE64:
        with packed.open(entry) as content:
            yield from iter(lambda: content.read(2**20), b"")
        return
    raw = copy.copy(entry)
    raw.compress_type, raw.file_size = ZIP_STORED, entry.compress_size
    del raw.CRC  # which is of the unpacked content
    inflater, size, checksum = Inflater(), 0, 0
    with packed.open(raw) as content:
        while piece := content.read(2**10):  # so little, as it may grow 30,000-fold
            chunk = inflater.inflate(piece)
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
            if size > entry.file_size:
                break
            yield chunk
    if (size, checksum) != (entry.file_size, entry.CRC):
        raise BadZipFile(f"Bad CRC-32 for file {entry.filename!r}")


def _check_size(entries: list[ZipInfo], packed_bytes: int, max_bytes: int) -> None:
    """Raise `TooLarge` if a ZIP holds too many files, or unpacks to too many bytes.

    The sizes that it declares can be trusted, because `_chunks` reads no further.
    """
    if len(entries) > limits.ZIP_FILES:
        raise TooLarge("zip_too_large", f"The ZIP holds {len(entries):,} files; the limit is {limits.ZIP_FILES:,}.")
    allowed = min(max_bytes, max(limits.ZIP_GROWTH * packed_bytes, limits.ZIP_BYTES_ALWAYS))
    total = sum(entry.file_size for entry in entries)
    if total > allowed:
        sizes = f"{total / 2**20:,.0f} MiB; the limit for one of its size is {allowed / 2**20:,.0f} MiB"
        raise TooLarge("zip_too_large", f"The ZIP unpacks to {sizes}.")


def _visible_entries(entries: list[ZipInfo]) -> dict[str, ZipInfo]:
    """Return the files that are not hidden, by path. Raise `Invalid` for an unsafe, encrypted or repeated entry."""
    files: dict[str, ZipInfo] = {}
    for entry in entries:
        name = entry.filename.replace("\\", "/")  # as some Windows programs write it
        parts = PurePosixPath(name).parts
        if PureWindowsPath(name).anchor or ".." in parts:
            raise Invalid("unsafe_zip", f"The path {name[:200]!r} leads out of the ZIP's folder. Pack it again.")
        if len(name.encode()) > _MAX_PATH_BYTES or any(len(part.encode()) > _MAX_NAME_BYTES for part in parts):
            raise _broken(f"the name {name[:60]!r}… is too long")
        if entry.flag_bits & 1:  # encrypted
            raise Invalid("broken_zip", "The ZIP has a password. Pack it again without one.")
        visible = parts and not name.endswith("/") and not any(map(is_hidden, parts))
        if visible and files.setdefault("/".join(parts), entry) is not entry:
            raise _duplicate(name)
    return files


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Turn the errors that a corrupt ZIP causes into `Invalid`."""
    try:
        yield
    except _CORRUPTION_ERRORS as error:
        raise _broken(str(error)) from error
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # from the bzip2 reader, or from a seek to before the start
            raise _broken(str(error)) from error
        raise


def _duplicate(path: str) -> Invalid:
    return _broken(f"it holds {path[:200]!r} twice")


def _broken(cause: str) -> Invalid:
    return Invalid("broken_zip", f"The ZIP cannot be read: {cause.rstrip('.')}. Pack it again.")
