"""Finding the SKU of a picture that no table names, from its folder or its file name."""

import enum
import posixpath
import re
from collections.abc import Sequence

from skulens.catalogue import barcodes
from skulens.core.archives import common_folder
from skulens.core.text import tidy
from skulens.imports.codes import SkuIndex
from skulens.imports.contents import named_as_picture
from skulens.imports.entries import Entry, Location, Picture, ReadError, Remark

_VIEWS = r"front|back|side|left|right|top|bottom|main|packshot|copy"
_CAMERA = re.compile(r"(img|dsc[fn]?|pxl|image|photo|picture|screenshot|whatsapp image)([\W_]*\d.*)?", re.IGNORECASE)
_GENERIC_NAME = re.compile(rf"(\w|\d\d|{_VIEWS})([\W_]+\d\d?\)?)?|{_CAMERA.pattern}", re.IGNORECASE)
_VIEW_SUFFIX = re.compile(rf"(?:[ _.-]+(?:{_VIEWS})(?:[ _-]?\d\d?)?| ?\(\d\d?\))+$", re.IGNORECASE)
_NUMBER_SUFFIX = re.compile(r"[ _-]+(\d\d?|[a-z])$", re.IGNORECASE)
_GENERIC_FOLDER = re.compile(r"image|img|picture|pics|photo|foto|packshot|bilder|product|catalog|export|sku", re.I)
_HINT = "Set the layout: `folders` if a picture's folder is its SKU, `names` if its own name is."


class Layout(enum.StrEnum):
    AUTO = "auto"
    FOLDERS = "folders"
    NAMES = "names"


class LayoutReader:
    """A reader of the SKU in each picture's path. It looks at all the paths first, to guess their layout.

    If the import has a table, pictures create no SKU unless a layout is given.
    """

    def __init__(self, paths: Sequence[str], known: SkuIndex, layout: Layout, *, has_table: bool) -> None:
        self.remarks: list[Remark] = []
        self._known = known
        self._wrapper = common_folder(paths)
        self._stems = set(map(_stem, paths))
        self._flat = all("/" not in path.removeprefix(self._wrapper) for path in paths)
        self._flat_layout = self._guess_flat_layout() if self._flat else None
        automatic = self._from_known_skus if has_table else self._guess
        self._find_sku = {Layout.FOLDERS: self._from_folder, Layout.NAMES: self._from_name}.get(layout, automatic)

    def read(self, path: str) -> Entry:
        """Return a picture's entry, and add its SKU to those known. Raises `ReadError` if the path gives no SKU."""
        if re.search("[\u2500-\u259f]", path):  # other alphabets turn into these in the Western code page
            raise ReadError("The ZIP does not say which alphabet this name is in. Import the folder itself.")
        code = self._find_sku(path)
        if code not in (_folder(path), _stem(path)):
            self.remarks.append(Remark("Pictures whose SKU is not exactly their name or folder", f"{path} as {code}"))
        sku_barcodes = [code] if code not in self._known and barcodes.is_gtin(code) else []
        self._known.add(code, sku_barcodes)
        return Entry(Location(path), code, barcodes=sku_barcodes, pictures=[Picture(path)])

    def _from_folder(self, path: str) -> str:
        """Return the SKU that the picture's folder names."""
        if folder := _folder(path):
            return self._known.find(folder) or folder
        raise ReadError("It is in no SKU's folder.")

    def _from_name(self, path: str) -> str:
        """Return the SKU that the file name gives, without a suffix such as `_back` or ` (2)`."""
        stem = _stem(path)
        if code := self._find_by_stem(stem):
            return code
        if _CAMERA.fullmatch(stem) or re.fullmatch(_VIEWS, stem, re.IGNORECASE):
            raise ReadError("Its name is no SKU or barcode. Rename it, or put it in a folder named for its SKU.")
        stem = _VIEW_SUFFIX.sub("", stem) or stem
        base = _NUMBER_SUFFIX.sub("", stem)
        return base if base in self._stems or barcodes.is_gtin(base) else stem

    def _from_known_skus(self, path: str) -> str:
        """Return the known SKU that the folder or the file name refers to."""
        if code := self._known.find(_folder(path)):
            return code
        # In `003/001.jpg`, the name is a number among the pictures of a SKU that the table lacks.
        code = self._find_by_stem(_stem(path))
        if code and (self._flat or len(code) > 3 or not _is_code(_folder(path))):
            return code
        raise ReadError("No row names this picture, and neither its name nor its folder is a SKU or a barcode.")

    def _guess(self, path: str) -> str:
        """Return the SKU by whichever layout the paths suggest."""
        depth = path.removeprefix(self._wrapper).count("/")
        if self._flat and self._flat_layout is None:
            raise ReadError(f"{_folder(path)!r} could be one SKU, or hold pictures that are named by SKU. {_HINT}")
        if self._flat_layout == Layout.FOLDERS or depth == 1:
            return self._from_folder(path)
        if depth:
            raise ReadError(f"It lies below a SKU's folder, or its SKU's folder below another. {_HINT}")
        if self._flat or self._names_a_sku(_stem(path)):
            return self._from_name(path)
        raise ReadError("It is in no SKU's folder, and its name is no SKU or barcode.")

    def _find_by_stem(self, stem: str) -> str | None:
        plain = _VIEW_SUFFIX.sub("", stem)
        return self._known.find(stem) or self._known.find(plain) or self._known.find(_NUMBER_SUFFIX.sub("", plain))

    def _names_a_sku(self, stem: str) -> bool:
        base = _NUMBER_SUFFIX.sub("", _VIEW_SUFFIX.sub("", stem))
        is_identified = stem in self._known or base in self._known or barcodes.is_gtin(base)
        return is_identified and not _GENERIC_NAME.fullmatch(stem)

    def _guess_flat_layout(self) -> Layout | None:
        """Decide whether the only folder is one SKU's or merely wraps the pictures. Return None if it is unclear."""
        folder, stems = _folder(self._wrapper), self._stems
        if folder in self._known or barcodes.is_gtin(folder):
            return Layout.FOLDERS
        if not folder or _GENERIC_FOLDER.search(folder):
            return Layout.NAMES
        if all(_GENERIC_NAME.fullmatch(stem) or stem.startswith(folder) for stem in stems):
            return Layout.FOLDERS
        if any(map(barcodes.is_gtin, stems)):
            return Layout.NAMES
        if not _is_code(folder) and (all(map(_is_code, stems)) or any(map(self._names_a_sku, stems))):
            return Layout.NAMES
        return Layout.FOLDERS if _is_code(folder) and not any(map(_is_code, stems)) else None


def _is_code(name: str) -> bool:
    """Return whether a name looks like a code: it has a digit and no space."""
    return " " not in name and any(map(str.isdigit, name))


def _folder(path: str) -> str:
    return tidy(posixpath.basename(posixpath.dirname(path)))


def _stem(path: str) -> str:
    name = posixpath.basename(path)
    while named_as_picture(name):  # Windows hides an extension, so people type a second
        name = name.rpartition(".")[0]
    return tidy(name)
