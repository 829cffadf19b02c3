"""A table with a header: a row for each SKU, or for each of its pictures."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from pydantic import BaseModel, ValidationError

from skulens.catalogue import barcodes
from skulens.core import limits
from skulens.core.text import folded
from skulens.imports.cells import Date, Document, Row, Table, trimmed
from skulens.imports.entries import Entry, Fault, Finding, Note, Picture, Unreadable
from skulens.imports.formats.headings import EXACT, Columns, columns_of, fit, role_of

NO_HEADER = "No row has a column headed sku or barcode. Add a header, such as: sku, name, barcode, image."

_YES, _NO = ("yes", "y", "true", "1", "x", "active"), ("no", "n", "false", "0", "inactive")
_NOTHING = re.compile(r"-|\u2013|\u2014|#?n/a|null|nan|\\n|#(ref!|value!|name\?|div/0!|num!|null!)", re.IGNORECASE)
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum):?", re.IGNORECASE)
_BETWEEN_PICTURES = re.compile(r"[|\n]|[;,]?\s*(?<=[;,\s])(?=https?://)|(?:(?<=\.[a-z]{3})|(?<=\.[a-z]{4}))[;,]", re.I)


class Exact(BaseModel):
    """What an export cannot put into plain cells."""

    sku: str = ""
    name: str = ""
    active: bool | None = None
    barcodes: list[str] = []
    labels: dict[str, str] = {}
    assortments: list[str] = []
    pictures: list[Picture] = []


def read(document: Document) -> Iterator[Finding] | None:
    tables = list(document.tables(fit))
    if not any(table.first for table in tables):
        return None
    return chain(document.notes(), *map(_findings, tables))


def split(cell: str) -> list[str]:
    """Of a cell with several assortments."""
    return [part.strip() for part in re.split(r"[|\n]", cell) if part.strip()]


def barcodes_in(cell: str) -> list[str]:
    if _NOTHING.fullmatch(cell):
        return []
    if barcodes.is_ruined(cell):
        return [cell]
    if re.fullmatch(r"\d{1,3}([,.'\u2019\s]\d{3}){2,}([.,]0{1,2})?|\d+[.,]0+", cell):  # formatted as a number
        cell = re.sub(r"[.,]0{1,2}$|\D", "", cell)
    found = [part.strip() for part in re.split(r"[|;,\n]|(?<=\d{8})\s+(?=\d{8})", cell) if part.strip()]
    return list(map(barcodes.with_its_zeros, found))


def _findings(table: Table) -> Iterator[Finding]:
    if table.first is None:
        if next(table.rest, None):
            yield Note(f"{table.place} was passed over. {NO_HEADER}")
        return
    header = table.first.cells
    try:
        if len(header) > limits.IMPORT_COLUMNS:
            raise Unreadable(f"It has more than {limits.IMPORT_COLUMNS:,} columns, the limit.")
        columns = columns_of(header)
    except Unreadable as error:
        yield Fault(table.first.place, str(error))
        return
    for row in table.rest:
        if row.fault:
            yield Fault(row.place, row.fault)
        elif table.ragged and len(row.cells) > len(header):
            remedy = "Give each column a heading, and put a cell that holds the separator in quotation marks."
            yield Fault(row.place, f"It has {len(row.cells)} cells under {len(header)} headings. {remedy}")
        elif not _repeats(row.cells, header):
            try:
                yield _entry(row, columns)
            except Unreadable as error:
                yield Fault(row.place, str(error))


def _repeats(cells: Sequence[str], header: Sequence[str]) -> bool:
    return len(cells) == len(header) and all(folded(a) == folded(b) for a, b in zip(cells, header, strict=True))


def _entry(row: Row, columns: Columns) -> Entry:
    def every(role: str) -> list[str]:
        return [row.cells[i] for i in columns.roles[role] if i < len(row.cells) and row.cells[i]]

    def one(role: str) -> str:
        return next(iter(every(role)), "")

    if one("exact"):
        return _exact(row, one("exact"))
    entry = Entry(row.place, one("sku"), re.sub(r"\s*[\t\r\n]\s*", " ", one("name")))
    entry.labels = {
        name: str(row.cells[i]) for i, name in columns.labels.items() if i < len(row.cells) and row.cells[i]
    }
    entry.barcodes = [barcode for cell in every("barcodes") for barcode in barcodes_in(cell)]
    entry.assortments = [name for cell in every("assortments") for name in split(cell)]
    kind, group, filename = one("kind").lower() or None, one("group") or None, one("filename") or None
    paths = [path.strip() for cell in every("images") for path in _BETWEEN_PICTURES.split(cell)]
    entry.pictures = [
        Picture(path, None, kind, group, filename) for path in paths if path and not _NOTHING.fullmatch(path)
    ]
    if active := one("active").lower():
        if active not in _YES + _NO:
            raise Unreadable(f"active is {active[:40]!r}, and must be yes or no.")
        entry.active = active in _YES

    filled = sum(map(bool, row.cells))
    if isinstance(entry.sku, Date):
        raise Unreadable(
            f"A spreadsheet has made the SKU a date, {entry.sku}. Format the column as text, and enter it again."
        )
    if entry.sku.startswith("#") and _NOTHING.fullmatch(entry.sku):
        raise Unreadable(f"The SKU is a formula's error, {entry.sku}.")
    by_barcode = entry.barcodes and not columns.roles["sku"]
    empty_assortment = filled == 1 and entry.assortments
    if not (entry.sku or by_barcode or empty_assortment):
        raise Unreadable(f"The row has no {'SKU' if columns.roles['sku'] else 'barcode'}.")
    entry.may_be_heading = bool(columns.roles["name"] and filled == 1) or bool(
        _TOTAL.fullmatch(entry.sku) and not entry.name.strip("0123456789., ")
    )
    return entry


def _exact(row: Row, cell: str) -> Entry:
    try:
        return Entry(row.place, exact=True, **dict(Exact.model_validate_json(cell)))
    except ValidationError:
        raise Unreadable(f"The cell under `{EXACT}` is not as the export wrote it.") from None


def keeps_code(code: str) -> bool:
    """Whether a cell with it would be read as that SKU."""
    doubtful = _NOTHING.fullmatch(code) or _TOTAL.fullmatch(code) or barcodes.is_ruined(code) or role_of(code)
    return trimmed(code) == code and not doubtful
