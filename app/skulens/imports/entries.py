"""The records that every import format is parsed into."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from skulens.core.text import printable

EXPORTED_MEMBERS = "Assortments"  # the title of an export's sheet of assortments


class Location(NamedTuple):
    """A position in an import: a file, and optionally a sheet and a row."""

    file: str
    sheet: str | None = None
    row: int | None = None  # as a spreadsheet numbers it

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.file, self.sheet, f"row {self.row}" if self.row else None]))


class Region(NamedTuple):
    """The box around a product in a larger photo."""

    box: tuple[float, float, float, float]  # x, y, width, height
    canvas: tuple[float, float] | None = None  # the size that it was drawn on, if the picture may have been resized
    relative: bool = False  # whether the box is in fractions of the picture, and not in pixels


@dataclass(frozen=True, slots=True)
class Picture:
    """A picture that an entry names, with the fields of the reference that it will become."""

    path: str  # as it was written, which may be a URL
    region: Region | None = None
    kind: str | None = None
    group: str | None = None
    filename: str | None = None
    active_from: datetime | None = None
    active_until: datetime | None = None


@dataclass(slots=True)
class Entry:
    """The values of one row, not yet validated.

    Exports store the fields from `sku` to `pictures` as JSON, so those names, and `Picture`'s, must not change.
    """

    location: Location
    sku: str = ""  # if empty, the first barcode stands for it
    name: str = ""
    barcodes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    active: bool | None = None
    active_from: datetime | None = None
    active_until: datetime | None = None
    assortments: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    exact: bool = False  # whether it comes from an export's JSON, which no spreadsheet can have changed
    may_be_heading: bool = False  # whether it looks like a heading or a total, and so must not create a SKU


class Issue(NamedTuple):
    """A report of something that was left out, and why. `picture` is set if it is a picture that a row names."""

    location: Location
    detail: str
    picture: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that a job's result lists for a problem."""
        file, sheet, row = self.location
        table = file if self.picture not in (None, file) else None
        fields = {"file": self.picture or file, "table": table, "sheet": sheet, "row": row, "detail": self.detail}
        return {key: printable(v) if isinstance(v, str) else v for key, v in fields.items() if v is not None}

    def __str__(self) -> str:
        picture = f"{self.picture}: " if self.picture not in (None, self.location.file) else ""
        return f"{self.location}: {picture}{self.detail}"


class Note(str):
    """A message for the user that is not an error."""


class Remark(NamedTuple):
    """One case of something that was guessed or dropped. All the cases of a `kind` make one note."""

    kind: str
    case: str


class Header(NamedTuple):
    """A table's headings, each with what its column was read as."""

    location: Location
    columns: list[tuple[str, str]]


class ListedPicture(str):
    """The path of a picture that a format lists, which keeps its file name from being read as a SKU."""


Record = Entry | Issue | Note | Remark | Header | ListedPicture


class ReadError(Exception):
    """A value, a row or a file that cannot be used. The message gives the cause and the remedy."""
