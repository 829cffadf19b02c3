"""A table with a header: a row for each SKU, or for each of its pictures."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain

from pydantic import TypeAdapter
from pydantic_core import from_json

from skulens.catalogue import barcodes
from skulens.core import limits
from skulens.imports.cells import Document, Row, Table
from skulens.imports.dates import parse_period
from skulens.imports.entries import Entry, Header, Issue, Note, Picture, ReadError, Record, Remark
from skulens.imports.formats.headings import EXACT, Columns, columns_of, header_score, role_of
from skulens.imports.formats.rows import sound_rows
from skulens.imports.values import Date, is_error, is_nothing, trim

NO_HEADER = (
    "No row has a column headed sku or barcode. Assign a column as the SKU, or add a header such as: sku, name, image."
)

_YES, _NO = ("yes", "y", "true", "1", "x", "active"), ("no", "n", "false", "0", "inactive")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum):?", re.I)
_PICTURE_SEPARATOR = re.compile(r"[|\n]|[;,]?\s*(?<=[;,\s])(?=https?://)|(?:(?<=\.[a-z]{3})|(?<=\.[a-z]{4}))[;,]", re.I)
_ENTRY = TypeAdapter(Entry)


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of a CSV file or a workbook, or None if no sheet has a header."""
    tables = list(document.tables(partial(header_score, assigned=document.columns)))
    if not any(table.header for table in tables):
        return None
    return chain(document.notes(), *(records(table, document.columns) for table in tables))


def split_cell(cell: str, separator: str | re.Pattern[str] = r"[|\n]") -> list[str]:
    """Return the values in a cell that may hold several, split by a regular expression."""
    return [part.strip() for part in re.split(separator, cell) if part.strip()]


def split_pictures(cell: str) -> list[str]:
    """Return the paths and URLs in a cell."""
    return [path for path in split_cell(cell, _PICTURE_SEPARATOR) if not _is_placeholder(path)]


def parse_barcodes(cell: str) -> list[str]:
    """Return the barcodes in a cell, undoing number formatting. A damaged one is kept, for validation to report."""
    if _is_placeholder(cell):
        return []
    if barcodes.is_rounded(cell):
        return [cell]
    if re.fullmatch(r"\d{1,3}([,.'\u2019\s]\d{3}){2,}([.,]0{1,2})?|\d+[.,]0+", cell):  # formatted as a number
        cell = re.sub(r"[.,]0{1,2}$|\D", "", cell)
    return [barcodes.restore_zeros(barcode) for barcode in split_cell(cell, r"[|;,\n]|(?<=\d{8})\s+(?=\d{8})")]


def records(table: Table, assigned: Mapping[str, str]) -> Iterator[Record]:
    """Yield the records of one sheet or CSV file. `assigned` has roles by the words of their headings."""
    if table.header is None:
        if next(table.rows, None):
            yield Note(f"{table.location} was passed over. {NO_HEADER}")
        return
    header = table.header.cells
    try:
        if len(header) > limits.IMPORT_COLUMNS:
            raise ReadError(f"It has more than {limits.IMPORT_COLUMNS:,} columns, the limit.")
        columns = columns_of(header, assigned)
    except ReadError as error:
        yield Issue(table.header.location, str(error))
        return
    yield Header(table.location, columns.describe(header))
    if columns.labels and not columns.roles["name"]:
        labels = ", ".join(repr(header[i][:40]) for i in list(columns.labels)[:5])
        yield Note(f"{table.location} has no column of names, so you may want to assign one. Read as labels: {labels}.")
    for row in sound_rows(table, columns):
        if not isinstance(row, Row):
            yield row
            continue
        try:
            entry = _entry(row, columns)
        except ReadError as error:
            yield Issue(row.location, str(error))
            continue
        if is_nothing(entry.name) and not entry.exact:
            yield Remark("Names that were taken for empty cells", f"{entry.name} ({row.location})")
            entry.name = ""
        if unheaded := [cell for i, cell in enumerate(row.cells) if cell and (i >= len(header) or not header[i])]:
            yield Remark("Cells that were left out, as they have no heading", f"{unheaded[0][:40]} ({row.location})")
        yield entry


def _entry(row: Row, columns: Columns) -> Entry:
    """Parse a row. Raises `ReadError` if it cannot be used."""
    cells = {i: cell for i, cell in enumerate(row.cells) if cell and i not in columns.ignored}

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
    entry.active_from, entry.active_until = parse_period(value("active_from"), value("active_until"))
    details = value("kind").lower() or None, value("group") or None, value("filename") or None
    period = parse_period(value("image_from"), value("image_until"))
    entry.pictures = [
        Picture(path, None, *details, *period) for cell in values("images") for path in split_pictures(cell)
    ]
    if active := value("active").lower():
        if active not in _YES + _NO:
            raise ReadError(f"active is {active[:40]!r}, and must be yes or no.")
        entry.active = active in _YES

    if isinstance(entry.sku, Date):
        remedy = "Format the column as text, and enter it again."
        raise ReadError(f"A spreadsheet has made the SKU a date, {entry.sku}. {remedy}")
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
    doubtful = _is_placeholder(code) or _TOTAL.fullmatch(code) or barcodes.is_rounded(code) or role_of(code)
    return trim(code) == code and not doubtful


def is_plain_text(text: str) -> bool:
    """Return whether a workbook's cell that holds this text would be read back as it."""
    return trim(text) == text and not is_error(text)


def _is_placeholder(cell: str) -> bool:
    return is_error(cell) or is_nothing(cell.lower()) or is_nothing(cell.upper())
