"""The files of an import, and how a path in a table is resolved to one of them."""

import hashlib
import mimetypes
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit
from zipfile import is_zipfile

from skulens.core import limits
from skulens.core.archives import open_archive, visible_files
from skulens.core.problems import Invalid
from skulens.core.text import folded
from skulens.imports.entries import ReadError
from skulens.vision.decoder import MAX_BYTES, PICTURE_SUFFIXES

FETCHED = "skulens-fetched/"  # where the command line puts what it has downloaded
FAILED = ".error"  # the suffix of a file there that says why a download failed

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".ods")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_MAX_DEPTH = 16  # how many of a path's last parts are compared


class Contents:
    """The files in a folder or an archive, given as their sizes by path and a function that reads one."""

    def __init__(self, sizes: Mapping[str, int], read: Callable[[str], bytes]) -> None:
        self._sizes = sizes
        self._read = read
        self._guessed: dict[str, str] = {}  # for a file, the longer path that was matched to it
        self.paths = [path for path in sizes if not path.startswith(FETCHED)]

    def read(self, path: str, max_bytes: int) -> bytes:
        """Return a file's content. Raises `ReadError` if it is damaged or larger than `max_bytes`."""
        size = self._sizes[path]
        if size > max_bytes:
            raise ReadError(f"The file has {size:,} bytes; the limit for its kind is {max_bytes // 2**20} MiB.")
        try:
            return self._read(path)
        except Invalid as error:
            raise ReadError(error.detail) from error

    def read_picture(self, given: str, *, beside: str) -> bytes:
        """Return the content of the picture that `find` gives. Raises `ReadError`."""
        return self.read(self.find(given, beside=beside), MAX_BYTES)

    def find(self, given: str, *, beside: str) -> str:
        """Return the file that a path or URL refers to, when the table at `beside` gives it.

        Slashes, letter case, the extension and the folders above may differ. Raises `ReadError` unless exactly one
        file matches.
        """
        fetched = fetched_name(given)
        if fetched in self._sizes:
            return fetched
        if fetched + FAILED in self._sizes:
            raise ReadError(self.read(fetched + FAILED, 2**20).decode(errors="replace")[:300])
        path = unquote("/".join(urlsplit(given)[1:3])) if is_url(given) else given.replace("\\", "/")
        path = posixpath.normpath(path)
        relative = posixpath.normpath(posixpath.join(posixpath.dirname(beside), path))
        for exact in (relative, path):
            if exact in self._sizes:
                return exact
        path = folded(path)
        if matches := self._by_ending.get(folded(f"/{relative}")) or self._by_ending.get(path):
            if len(matches) > 1:
                raise ReadError(f"That could be {matches[0]} or {matches[1]}. Give its folder too.")
            return matches[0]
        # The path may be from another machine, such as C:/Users/me/photos/a.jpg. Its longest known ending decides.
        matches = next(filter(None, map(self._by_ending.get, _endings(path))), [])
        if len(matches) == 1 and self._guessed.setdefault(matches[0], path) == path:
            return matches[0]
        if is_url(given):
            raise ReadError("The service fetches no URL. `skulens import` does; or send the picture with the table.")
        raise ReadError("This picture is not in the upload. Send the table together with its pictures.")

    @cached_property
    def _by_ending(self) -> Mapping[str, list[str]]:
        """The pictures by each ending of their paths, with and without the extension.

        A whole path is also listed with a slash before it.
        """
        found = defaultdict[str, list[str]](list)
        for path in filter(may_be_picture, self.paths):
            for form in {folded(path), posixpath.splitext(folded(path))[0]}:
                for ending in (f"/{form}", *_endings(form)):
                    found[ending].append(path)
        return found


@contextmanager
def open_contents(path: Path, name: str) -> Iterator[Contents]:
    """Open a folder, a ZIP, or a single file that is then called `name`. Raises a `Problem` for a broken ZIP."""
    if path.is_dir():
        files = {file.relative_to(path).as_posix(): file for file in visible_files(path) if file.is_file()}
        yield Contents({key: file.stat().st_size for key, file in files.items()}, lambda key: files[key].read_bytes())
        return
    if is_zipfile(path):
        with open_archive(path, max_bytes=limits.DATASET_UNPACKED_BYTES) as archive:
            if _WORKBOOK_PARTS.isdisjoint(archive.entries):
                yield Contents({key: entry.file_size for key, entry in archive.entries.items()}, archive.read)
                return
    yield Contents({name: path.stat().st_size}, lambda _: path.read_bytes())


def is_url(text: str) -> bool:
    """Return whether the text is a well-formed URL."""
    try:
        return bool(_URL.match(text) and urlsplit(text))
    except ValueError:
        return False


def fetched_name(url: str) -> str:
    """Return the path in an upload at which the command line stores what it downloaded from a URL."""
    return FETCHED + hashlib.sha256(url.encode(errors="replace")).hexdigest()


def named_as_picture(path: str) -> bool:
    """Return whether a path has a picture's extension."""
    return path.lower().endswith(PICTURE_SUFFIXES)


def may_be_picture(path: str) -> bool:
    """Return whether a file is worth trying as a picture.

    Pictures are read by their content, so only a name that says otherwise, such as `notes.txt`, rules one out.
    """
    extension = posixpath.splitext(path)[1].lower()
    media_type = mimetypes.guess_type(f"file{extension}")[0] or "image/"
    return extension not in _WORKBOOKS and media_type.startswith(("image/", "application/octet"))


def _endings(path: str) -> list[str]:
    """Return the endings of a path, longest first: `a/b` gives `a/b` and `b`."""
    parts = path.lstrip("/").split("/")[-_MAX_DEPTH:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
