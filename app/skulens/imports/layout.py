"""Whose a picture is that no table names: its folder's, or that of the SKU or barcode in its file's name."""

import enum
import posixpath
import re
from collections.abc import Iterator, Sequence

from skulens.catalogue import barcodes
from skulens.core.archives import wrapper_of
from skulens.core.text import tidy
from skulens.imports.codes import Codes
from skulens.imports.contents import named_as_picture
from skulens.imports.entries import Entry, Fault, Picture, Place, Unreadable

_VIEWS = r"front|back|side|left|right|top|bottom|main|packshot|copy"
_CAMERA = re.compile(r"(img|dsc[fn]?|pxl|image|photo|picture|screenshot|whatsapp image)([\W_]*\d.*)?", re.IGNORECASE)
_SAYS_NOTHING = re.compile(rf"(\w|\d\d|{_VIEWS})([\W_]+\d\d?\)?)?|{_CAMERA.pattern}", re.IGNORECASE)
_ANOTHER_VIEW = re.compile(rf"(?:[ _.-]+(?:{_VIEWS})(?:[ _-]?\d\d?)?| ?\(\d\d?\))+$", re.IGNORECASE)
_NUMBERED = re.compile(r"[ _-]+(\d\d?|[a-z])$", re.IGNORECASE)
_OF_PICTURES = re.compile(
    r"image|img|picture|pics|photo|foto|packshot|bilder|product|catalog|export|sku", re.IGNORECASE
)
_CHOOSE = "Set the layout: `folders` if a picture's folder is its SKU, `names` if its own name is."


class Layout(enum.StrEnum):
    AUTO = "auto"
    FOLDERS = "folders"
    NAMES = "names"


def by_layout(paths: Sequence[str], known: Codes, layout: Layout, *, listed: bool) -> Iterator[Entry | Fault]:
    """Beside a table (`listed`), pictures make no SKU unless a layout is given."""
    owners = _Owners(paths, known)
    for path in paths:
        try:
            if re.search("[\u2500-\u259f]", path):  # which is what other alphabets become in the Western code page
                raise Unreadable("The ZIP does not say which alphabet this name is in. Import the folder itself.")
            if layout == Layout.AUTO:
                code = owners.beside_a_table(path) if listed else owners.guessed(path)
            else:
                code = owners.by_folder(path) if layout == Layout.FOLDERS else owners.by_name(path)
        except Unreadable as error:
            yield Fault(Place(path), str(error))
        else:
            own = [code] if code not in known and barcodes.is_gtin(code) else []
            known.add(code, own)
            yield Entry(Place(path), code, barcodes=own, pictures=[Picture(path)])


class _Owners:
    def __init__(self, paths: Sequence[str], known: Codes) -> None:
        self._known = known
        self._wrapper = wrapper_of(paths)
        self._stems = set(map(_stem, paths))
        self._flat = all("/" not in path.removeprefix(self._wrapper) for path in paths)
        self._lone = self._layout_of_one_folder() if self._flat else None

    def by_folder(self, path: str) -> str:
        if not (folder := _folder(path)):
            raise Unreadable("It is in no SKU's folder.")
        return self._known.find(folder) or folder

    def by_name(self, path: str) -> str:
        if code := self._named(stem := _stem(path)):
            return code
        if _CAMERA.fullmatch(stem) or re.fullmatch(_VIEWS, stem, re.IGNORECASE):
            raise Unreadable("Its name is no SKU or barcode. Rename it, or put it in a folder named for its SKU.")
        stem = _ANOTHER_VIEW.sub("", stem) or stem
        base = _NUMBERED.sub("", stem)
        return base if base in self._stems or barcodes.is_gtin(base) else stem

    def beside_a_table(self, path: str) -> str:
        if code := self._known.find(_folder(path)):
            return code
        # In `003/001.jpg`, the name is a number among the pictures of a SKU that the table lacks.
        if (code := self._named(_stem(path))) and (self._flat or len(code) > 3 or not _is_code(_folder(path))):
            return code
        raise Unreadable("No row names this picture, and neither its name nor its folder is a SKU or a barcode.")

    def guessed(self, path: str) -> str:
        depth = path.removeprefix(self._wrapper).count("/")
        if self._flat and self._lone is None:
            raise Unreadable(f"{_folder(path)!r} could be one SKU, or hold pictures that are named by SKU. {_CHOOSE}")
        if self._lone == Layout.FOLDERS or depth == 1:
            return self.by_folder(path)
        if depth:
            raise Unreadable(f"It lies below a SKU's folder, or its SKU's folder below another. {_CHOOSE}")
        if self._flat or self._is_named(_stem(path)):
            return self.by_name(path)
        raise Unreadable("It is in no SKU's folder, and its name is no SKU or barcode.")

    def _named(self, stem: str) -> str | None:
        plain = _ANOTHER_VIEW.sub("", stem)
        return self._known.find(stem) or self._known.find(plain) or self._known.find(_NUMBERED.sub("", plain))

    def _is_named(self, stem: str) -> bool:
        base = _NUMBERED.sub("", _ANOTHER_VIEW.sub("", stem))
        return not _SAYS_NOTHING.fullmatch(stem) and (
            stem in self._known or base in self._known or barcodes.is_gtin(base)
        )

    def _layout_of_one_folder(self) -> Layout | None:
        """It may be one SKU's, or only wrap the pictures."""
        folder, stems = _folder(self._wrapper), self._stems
        if not folder:
            return Layout.NAMES
        if folder in self._known or barcodes.is_gtin(folder):
            return Layout.FOLDERS
        if _OF_PICTURES.search(folder):
            return Layout.NAMES
        if all(_SAYS_NOTHING.fullmatch(stem) or stem.startswith(folder) for stem in stems):
            return Layout.FOLDERS
        if any(map(barcodes.is_gtin, stems)):
            return Layout.NAMES
        if not _is_code(folder) and (all(map(_is_code, stems)) or any(map(self._is_named, stems))):
            return Layout.NAMES
        return Layout.FOLDERS if _is_code(folder) and not any(map(_is_code, stems)) else None


def _is_code(name: str) -> bool:
    return " " not in name and any(map(str.isdigit, name))


def _folder(path: str) -> str:
    return tidy(posixpath.basename(posixpath.dirname(path)))


def _stem(path: str) -> str:
    name = posixpath.basename(path)
    while named_as_picture(name):  # Windows hides an extension, so people type a second
        name = name.rpartition(".")[0]
    return tidy(name)
