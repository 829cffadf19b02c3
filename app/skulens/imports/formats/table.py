"""A table with a header: a row for each SKU, or for each of its pictures."""

import re
from collections.abc import Iterator
from itertools import chain, zip_longest

from pydantic import TypeAdapter
from pydantic_core import from_json

from skulens.catalogue import barcodes
from skulens.core import limits
from skulens.core.text import folded
from skulens.imports.cells import Date, Document, Row, Table, trim
from skulens.imports.entries import Entry, Issue, Note, Picture, ReadError, Record
from skulens.imports.formats.headings import EXACT, Columns, columns_of, header_score, role_of

NO_HEADER = "No row has a column headed sku or barcode. Add a header, such as: sku, name, barcode, image."

_YES, _NO = ("yes", "y", "true", "1", "x", "active"), ("no", "n", "false", "0", "inactive")
_PLACEHOLDER = re.compile(r"-|\u2013|\u2014|#?n/a|null|nan|\\n|#(ref!|value!|name\?|div/0!|num!|null!)", re.I)
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum):?", re.I)
_PICTURE_SEPARATOR = re.compile(r"[|\n]|[;,]?\s*(?<=[;,\s])(?=https?://)|(?:(?<=\.[a-z]{3})|(?<=\.[a-z]{4}))[;,]", re.I)
_ENTRY = TypeAdapter(Entry)


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of a CSV file or a workbook, or None if no sheet has a header."""
    tables = list(document.tables(header_score))
    return chain(document.notes(), *map(_records, tables)) if any(table.header for table in tables) else None


def split_cell(cell: str, separator: str | re.Pattern[str] = r"[|\n]") -> list[str]:
    """Return the values in a cell that may hold several, split by a regular expression."""
    return [part.strip() for part in re.split(separator, cell) if part.strip()]


def parse_barcodes(cell: str) -> list[str]:
    """Return the barcodes in a cell, undoing number formatting. A damaged one is kept, for validation to report."""
    if _PLACEHOLDER.fullmatch(cell):
        return []
    if barcodes.is_rounded(cell):
        return [cell]
    if re.fullmatch(r"\d{1,3}([,.'\u2019\s]\d{3}){2,}([.,]0{1,2})?|\d+[.,]0+", cell):  # formatted as a number
        cell = re.sub(r"[.,]0{1,2}$|\D", "", cell)
    return [barcodes.restore_zeros(barcode) for barcode in split_cell(cell, r"[|;,\n]|(?<=\d{8})\s+(?=\d{8})")]


def _records(table: Table) -> Iterator[Record]:
    if table.header is None:
        if next(table.rows, None):
            yield Note(f"{table.location} was passed over. {NO_HEADER}")
        return
    header = table.header.cells
    try:
        if len(header) > limits.IMPORT_COLUMNS:
            raise ReadError(f"It has more than {limits.IMPORT_COLUMNS:,} columns, the limit.")
        columns = columns_of(header)
    except ReadError as error:
        yield Issue(table.header.location, str(error))
        return
    for row in table.rows:  # a row that repeats the header is skipped
        if row.error:
            yield Issue(row.location, row.error)
        elif len(row.cells) > len(header) and table.location.sheet is None:  # in a CSV file, cells may have shifted
            remedy = "Give each column a heading, and put a cell that holds the separator in quotation marks."
            yield Issue(row.location, f"It has {len(row.cells)} cells under {len(header)} headings. {remedy}")
        elif any(folded(a) != folded(b) for a, b in zip_longest(row.cells, header, fillvalue="")):
            try:
                yield _entry(row, columns)
            except ReadError as error:
                yield Issue(row.location, str(error))


def _entry(row: Row, columns: Columns) -> Entry:
    """Parse a row. Raises `ReadError` if it cannot be used."""
    cells = {i: cell for i, cell in enumerate(row.cells) if cell}

    def values(role: str) -> list[str]:
        return [cells[i] for i in columns.roles[role] if i in cells]

    def value(role: str) -> str:
        return next(iter(values(role)), "")

    if value("exact"):
        return _exact_entry(row, value("exact"))
    entry = Entry(row.location, value("sku"), re.sub(r"\s*[\t\r\n]\s*", " ", value("name")))
    entry.labels = {name: str(cells[i]) for i, name in columns.labels.items() if i in cells}
    entry.barcodes = [barcode for cell in values("barcodes") for barcode in parse_barcodes(cell)]
    entry.assortments = [name for cell in values("assortments") for name in split_cell(cell)]
    details = value("kind").lower() or None, value("group") or None, value("filename") or None
    paths = [path for cell in values("images") for path in split_cell(cell, _PICTURE_SEPARATOR)]
    entry.pictures = [Picture(path, None, *details) for path in paths if not _PLACEHOLDER.fullmatch(path)]
    if active := value("active").lower():
        if active not in _YES + _NO:
            raise ReadError(f"active is {active[:40]!r}, and must be yes or no.")
        entry.active = active in _YES

    if isinstance(entry.sku, Date):
        remedy = "Format the column as text, and enter it again."
        raise ReadError(f"A spreadsheet has made the SKU a date, {entry.sku}. {remedy}")
    if entry.sku.startswith("#") and _PLACEHOLDER.fullmatch(entry.sku):
        raise ReadError(f"The SKU is a formula's error, {entry.sku}.")
    by_barcode = entry.barcodes and not columns.roles["sku"]
    empty_assortment = len(cells) == 1 and entry.assortments
    if not (entry.sku or by_barcode or empty_assortment):
        raise ReadError(f"The row has no {'SKU' if columns.roles['sku'] else 'barcode'}.")
    is_total = _TOTAL.fullmatch(entry.sku) and not entry.name.strip("0123456789., ")
    entry.may_be_heading = bool(is_total or (columns.roles["name"] and len(cells) == 1))
    return entry


def _exact_entry(row: Row, cell: str) -> Entry:
    """Parse the JSON in which an export saves the values that plain cells would change."""
    try:
        fields = {**from_json(cell), "location": row.location, "exact": True, "may_be_heading": False}
        return _ENTRY.validate_python(fields)
    except (TypeError, ValueError):
        raise ReadError(f"The cell under `{EXACT}` is not as the export wrote it.") from None


def is_plain_code(code: str) -> bool:
    """Return whether a cell that holds this code would be read back as the same SKU."""
    doubtful = _PLACEHOLDER.fullmatch(code) or _TOTAL.fullmatch(code) or barcodes.is_rounded(code) or role_of(code)
    return trim(code) == code and not doubtful
