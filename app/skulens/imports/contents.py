"""The files of an import, and finding the one that a cell names."""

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
from skulens.imports.entries import Unreadable

FETCHED = "skulens-fetched/"  # where the command line puts what it has downloaded
FAILED = ".error"  # after such a file's name, for one that says why there is none

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_PICTURES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".gif", ".heic", ".heif")
_IN_A_WORKBOOK = {"[Content_Types].xml", "mimetype"}
_MOST_FOLDERS = 16  # of a path, that are compared


class Contents:
    def __init__(self, sizes: Mapping[str, int], read: Callable[[str], bytes]) -> None:
        self._sizes = sizes
        self._read = read
        self._guessed: dict[str, str] = {}  # by a file, the longer path that it was taken for
        self.paths = [path for path in sizes if not path.startswith(FETCHED)]

    def read(self, path: str, most: int) -> bytes:
        if (size := self._sizes[path]) > most:
            raise Unreadable(f"The file has {size:,} bytes; the limit for its kind is {most // 2**20} MiB.")
        try:
            return self._read(path)
        except Invalid as error:
            raise Unreadable(error.detail) from error

    def find(self, written: str, *, beside: str) -> str:
        """The file that a table means, whatever the slashes, the letter case or the folders above. Or `Unreadable`."""
        if (fetched := fetched_name(written)) in self._sizes:
            return fetched
        if fetched + FAILED in self._sizes:
            raise Unreadable(self.read(fetched + FAILED, 2**20).decode(errors="replace")[:300])
        path = unquote("/".join(urlsplit(written)[1:3])) if is_url(written) else written.replace("\\", "/")
        path = posixpath.normpath(path)
        for exact in (nearby := posixpath.normpath(posixpath.join(posixpath.dirname(beside), path)), path):
            if exact in self._sizes:
                return exact
        for ending in map(folded, (f"/{nearby}", path)):
            if len(found := self._by_ending.get(ending, [])) > 1:
                raise Unreadable(f"That could be {found[0]} or {found[1]}. Give its folder too.")
            if found:
                return found[0]
        for ending in _endings(path := folded(path)):  # from another machine, such as C:/Users/me/photos/a.jpg
            if len(found := self._by_ending.get(ending, [])) == 1 and self._guessed.setdefault(found[0], path) == path:
                return found[0]
            if found:
                break
        if is_url(written):
            raise Unreadable("The service fetches no URL. `skulens import` does; or send the picture with the table.")
        raise Unreadable("This picture is not in the upload. Send the table together with its pictures.")

    @cached_property
    def _by_ending(self) -> Mapping[str, list[str]]:
        """With and without the extension. A whole path is there with a slash before it too."""
        found = defaultdict[str, list[str]](list)
        for path in filter(may_be_picture, self.paths):
            for form in {folded(path), posixpath.splitext(folded(path))[0]}:
                for ending in (f"/{form}", *_endings(form)):
                    found[ending].append(path)
        return found


@contextmanager
def open_contents(path: Path, name: str) -> Iterator[Contents]:
    """Of a folder, a ZIP, or one other file, which is called `name`. Raises a `Problem` for a broken ZIP."""
    if path.is_dir():
        files = {file.relative_to(path).as_posix(): file for file in visible_files(path) if file.is_file()}
        yield Contents(
            {each: file.stat().st_size for each, file in files.items()}, lambda each: files[each].read_bytes()
        )
        return
    if is_zipfile(path):
        with open_archive(path, most_bytes=limits.DATASET_UNPACKED_BYTES) as archive:
            if _IN_A_WORKBOOK.isdisjoint(archive.entries):
                yield Contents({each: entry.file_size for each, entry in archive.entries.items()}, archive.read)
                return
    yield Contents({name: path.stat().st_size}, lambda _: path.read_bytes())


def is_url(written: str) -> bool:
    try:
        return bool(_URL.match(written) and urlsplit(written))
    except ValueError:
        return False


def fetched_name(url: str) -> str:
    return FETCHED + hashlib.sha256(url.encode(errors="replace")).hexdigest()


def named_as_picture(path: str) -> bool:
    return path.lower().endswith(_PICTURES)


def may_be_picture(path: str) -> bool:
    """Pictures are read by their content, so only a name that says otherwise, such as `notes.txt`, keeps one back."""
    extension = posixpath.splitext(path)[1].lower()
    media_type = mimetypes.guess_type(f"file{extension}")[0] or "image/"
    return extension not in (".xlsx", ".xlsm", ".xlsb", ".ods") and media_type.startswith(
        ("image/", "application/octet")
    )


def _endings(path: str) -> list[str]:
    """The longest first."""
    parts = path.lstrip("/").split("/")[-_MOST_FOLDERS:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
