"""The files of a set, and the search for the photo that a path in one of them means.

A path is only ever compared with the files that are there, so none can lead out of the set's folder.
"""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from skulens.annotations import limits
from skulens.annotations.records import FileError, Part
from skulens.recipes.errors import TrainingError
from skulens.vision.decoder import PICTURE_SUFFIXES, Header, ImageError, read_header

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}
_ROLE_FOLDERS = {"images", "labels"}  # they say what kind of file lies in them, and not which photo it belongs to
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_PARTS: dict[str, Part] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


class PhotoNotFound(FileError):
    """No photo in the set has the name that a file gives."""


class Files:
    """The visible files below a folder, each known by its relative path with forward slashes.

    For files that lie elsewhere, give their `paths` and override `open`.
    """

    def __init__(self, folder: Path, paths: Sequence[str] | None = None) -> None:
        self.folder = folder
        self.paths = list(_walk(folder) if paths is None else paths)
        self._wrapper = "".join(os.path.commonprefix(self.paths).rpartition("/")[:2])  # noqa: RUF071

    def ending_in(self, *suffixes: str) -> list[str]:
        """Return the files with one of these suffixes, in any letter case."""
        return [path for path in self.paths if path.lower().endswith(suffixes)]

    @cached_property
    def photos(self) -> list[str]:
        """The files that are named as pictures."""
        return self.ending_in(*PICTURE_SUFFIXES)

    def open(self, path: str) -> IO[bytes]:
        """Open a file for reading. Raises `FileError` or `OSError`."""
        if not (self.folder / path).is_file():
            raise FileError("It is a broken link, or not a plain file.")
        return (self.folder / path).open("rb")

    def read(self, path: str, max_bytes: int) -> bytes:
        """Return a file's content. Raises `FileError`."""
        try:
            with self.open(path) as file:
                size = file.seek(0, os.SEEK_END)
                if size > max_bytes:
                    raise FileError(f"It has {size:,} bytes; the limit is {max_bytes // 2**20} MiB.")
                file.seek(0)
                return file.read()
        except OSError as error:
            raise FileError(f"{error.strerror}.") from error

    def text(self, path: str) -> str:
        """Return a text file's content, which may be in Unicode or Western European. Raises `FileError`."""
        import chardet

        content = self.read(path, limits.TEXT_BYTES)
        detected = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
        return content.decode(detected["encoding"] or "utf-8", errors="replace").lstrip("\ufeff").rstrip("\x1a\0")

    def header(self, photo: str) -> Header:
        """Return a photo's size and orientation. Raises `FileError`."""
        try:
            with self.open(photo) as file:
                return read_header(file)
        except ImageError as error:
            raise FileError(str(error)) from error
        except OSError as error:
            raise FileError(f"{error.strerror}.") from error

    def part_of(self, path: str) -> Part | None:
        """Return the part that a path names, as `valid/images` and `instances_train2017.json` do.

        The last such word counts, and the name of a folder that wraps the whole set does not.
        """
        words = re.findall(r"[^\W\d_]+", f"{path}/".removeprefix(self._wrapper).lower())
        return next((_PARTS[word] for word in reversed(words) if word in _PARTS), None)

    def find_photo(self, given: str, *, source: str) -> str:
        """Return the photo that the file `source` means by the path or URL `given`.

        Slashes, letter case, the suffix and the folders above may differ, as the path is often from another machine.
        Among photos of one name, the one that lies most like `given` and `source` wins. Raises `FileError` unless one
        does.
        """
        given = given.strip().replace("\\", "/")
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), given))
        if beside in self._photo_set:
            return beside
        for spelling in (given, unquote(given), unquote(given.partition("?")[0])):
            relative = posixpath.join(posixpath.dirname(source), spelling)
            candidates = self._by_place.get(_place(relative)) or self._by_stem.get(_place(spelling)[-1])
            if candidates:
                return self._likeliest(candidates, spelling, source)
        raise PhotoNotFound(f"The photo {given[-200:]!r} is not in the set.")

    def _likeliest(self, candidates: list[str], given: str, source: str) -> str:
        part, source_folders = self.part_of(source), set(_place(source)[:-1])

        def likeness(photo: str) -> tuple[int, ...]:
            folders = set(_place(photo)[:-1])
            same_part = self.part_of(posixpath.dirname(photo)) == part
            same_name = _folded(posixpath.basename(photo)) == _folded(posixpath.basename(given))
            return shared_ending(photo, given), same_part, len(folders & source_folders), -len(folders), same_name

        best, *others = sorted(candidates, key=likeness, reverse=True)
        if others and likeness(others[0]) == likeness(best):
            raise FileError(f"Its photo could be {best} or {others[0]}. Rename one of them.")
        return best

    @cached_property
    def _photo_set(self) -> set[str]:
        return set(self.photos)

    @cached_property
    def _by_place(self) -> dict[tuple[str, ...], list[str]]:
        found = defaultdict(list)
        for photo in self.photos:
            found[_place(photo)].append(photo)
        return found

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict[str, list[str]](list)
        for place, photos in self._by_place.items():
            found[place[-1]] += photos
        return found


def shared_ending(first: str, second: str) -> int:
    """Return how many names two paths have in common, counted from their ends."""
    return len(os.path.commonprefix([_place(first)[::-1], _place(second)[::-1]]))  # noqa: RUF071


def _place(path: str) -> tuple[str, ...]:
    """Return what a photo's path shares with that of its labels: its folders but for role folders, and its stem."""
    *folders, name = _folded(posixpath.normpath(path.replace("\\", "/"))).split("/")
    while name.endswith((*PICTURE_SUFFIXES, ".txt")):  # some tools write `a.jpg.txt`
        name = name.rpartition(".")[0]
    return *(folder for folder in folders if folder not in _ROLE_FOLDERS), name


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _walk(folder: Path) -> Iterator[str]:
    """Yield the visible files in sorted order. Links are followed, but no folder is entered twice."""
    count, entered = 0, set[Path]()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(filter(_is_visible, folders))
        visible = sorted(filter(_is_visible, names))
        count += len(visible)
        if count > limits.FILES:
            raise TrainingError("too_many_images", f"{folder} holds more than {limits.FILES:,} files, the limit.")
        prefix = "".join(f"{name}/" for name in Path(parent).relative_to(folder).parts)
        yield from (prefix + name for name in visible)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _CLUTTER
