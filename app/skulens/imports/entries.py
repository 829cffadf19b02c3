"""What every format is read into."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skulens.core.text import printable


class Place(NamedTuple):
    file: str
    sheet: str | None = None
    row: int | None = None  # as a spreadsheet numbers it

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.file, self.sheet, f"row {self.row}" if self.row else None]))


class Region(NamedTuple):
    box: tuple[float, float, float, float]  # x, y, width, height
    canvas: tuple[float, float] | None = None  # what it was drawn on, if that may not be the picture's own size
    relative: bool = False  # in shares of the picture, not in pixels


@dataclass(frozen=True, slots=True)
class Picture:
    path: str  # as it was written, which may be a URL
    region: Region | None = None
    kind: str | None = None
    group: str | None = None
    filename: str | None = None


@dataclass(slots=True)
class Entry:
    """What one row says. Nothing in it has been checked yet."""

    place: Place
    sku: str = ""  # if empty, the first barcode stands for it
    name: str = ""
    barcodes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    active: bool | None = None
    assortments: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    exact: bool = False  # no spreadsheet can have changed it
    may_be_heading: bool = False  # so it creates no SKU


class Fault(NamedTuple):
    """Something that was left out. `picture` is the one that a row names."""

    place: Place
    detail: str
    picture: str | None = None

    def shown(self) -> dict[str, Any]:
        file, sheet, row = self.place
        table = file if self.picture not in (None, file) else None
        fields = {"file": self.picture or file, "table": table, "sheet": sheet, "row": row, "detail": self.detail}
        return {name: printable(it) if isinstance(it, str) else it for name, it in fields.items() if it is not None}

    def __str__(self) -> str:
        picture = f"{self.picture}: " if self.picture not in (None, self.place.file) else ""
        return f"{self.place}: {picture}{self.detail}"


class Note(str):
    """Worth knowing, and no fault."""


class Unused(str):
    """A picture that a format lists and takes nothing from, so that its file's name is not read as a SKU."""


Finding = Entry | Fault | Note | Unused


class Unreadable(Exception):
    """A file, or the rest of one, cannot be used. The message names the cause and the way out."""
