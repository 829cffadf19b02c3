"""ZIP files from users: checked as a whole, and only then unpacked."""

import errno
import lzma
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo, is_zipfile

from skulens import limits
from skulens.problems import Invalid, TooLarge

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}
_DAMAGE = (BadZipFile, EOFError, NotImplementedError, ValueError, zlib.error, lzma.LZMAError)
_LONGEST_NAME, _LONGEST_PATH = 255, 1_024  # in bytes


def require_zip(file: IO[bytes]) -> None:
    """The check that is quick enough for a request."""
    try:
        if is_zipfile(file):
            return
    except BadZipFile as error:  # one part of a split ZIP
        raise _broken(str(error)) from error
    raise Invalid("broken_zip", "The file is not a ZIP, or its end is cut off. Pack it again, and send all of it.")


def unpack(archive: Path, folder: Path, *, most_bytes: int, progress: Callable[[float], None]) -> None:
    """Fill `folder`, which is new, leaving out hidden files and any folder that wraps all the rest."""
    try:
        with _open(archive) as packed:
            _check_size(packed.infolist(), archive.stat().st_size, most_bytes)
            files = _files(packed.infolist())
            folder.mkdir(parents=True)
            for i, (entry, path) in enumerate(files):
                progress(i / len(files))
                _write(packed, entry, folder / path)
    except _DAMAGE as error:
        raise _broken(str(error)) from error


def _open(archive: Path) -> ZipFile:
    try:
        return ZipFile(archive, metadata_encoding="utf-8")  # macOS and Linux write it, without saying so
    except UnicodeDecodeError:
        return ZipFile(archive)


def _check_size(entries: list[ZipInfo], packed_bytes: int, most_bytes: int) -> None:
    """The sizes that a ZIP declares can be trusted, because `zipfile` reads no further."""
    if len(entries) > limits.ZIP_FILES:
        raise TooLarge("zip_too_large", f"The ZIP holds {len(entries):,} files; the limit is {limits.ZIP_FILES:,}.")
    allowed = min(most_bytes, max(limits.ZIP_GROWTH * packed_bytes, limits.ZIP_BYTES_ALWAYS))
    if (total := sum(entry.file_size for entry in entries)) > allowed:
        sizes = f"{total / 2**20:,.0f} MiB; the limit for one of its size is {allowed / 2**20:,.0f} MiB"
        raise TooLarge("zip_too_large", f"The ZIP unpacks to {sizes}.")


def _files(entries: list[ZipInfo]) -> list[tuple[ZipInfo, PurePosixPath]]:
    files = []
    for entry in entries:
        name = entry.filename.replace("\\", "/")  # as some Windows programs write it
        parts = PurePosixPath(name).parts
        if PureWindowsPath(name).anchor or ".." in parts:
            raise Invalid("unsafe_zip", f"The path {name[:200]!r} leads out of the ZIP's folder. Pack it again.")
        if len(name.encode()) > _LONGEST_PATH or any(len(part.encode()) > _LONGEST_NAME for part in parts):
            raise _broken(f"the name {name[:60]!r}… is too long")
        if entry.flag_bits & 1:
            raise Invalid("broken_zip", "The ZIP has a password. Pack it again without one.")
        if parts and not name.endswith("/") and not any(p[0] == "." or p.lower() in _CLUTTER for p in parts):
            files.append((entry, parts))
    while files and all(len(parts) > 1 and parts[0] == files[0][1][0] for _, parts in files):
        files = [(entry, parts[1:]) for entry, parts in files]
    return [(entry, PurePosixPath(*parts)) for entry, parts in files]


def _write(packed: ZipFile, entry: ZipInfo, path: Path) -> None:
    """Always a plain file, whatever the entry says that it is."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with packed.open(entry) as content, path.open("xb") as file:
            shutil.copyfileobj(content, file)
    except (FileExistsError, NotADirectoryError):
        raise _broken(f"it holds {entry.filename[:200]!r} twice") from None
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # from the bzip2 reader, or from a seek to before the start
            raise _broken(str(error)) from error
        raise


def _broken(cause: str) -> Invalid:
    return Invalid("broken_zip", f"The ZIP cannot be read: {cause.rstrip('.')}. Pack it again.")
