"""The rows under a header, checked for what goes wrong in any table: shifted cells, and formulas' errors."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from urllib.parse import unquote

from skulens.catalogue import barcodes
from skulens.core.text import folded
from skulens.imports.cells import Row, Table
from skulens.imports.contents import is_url, named_as_picture
from skulens.imports.entries import Issue, Remark
from skulens.imports.formats.headings import Columns
from skulens.imports.values import Link, is_error

_SHORT = "Rows that end before the header does, so their last columns were taken to be empty"


def sound_rows(table: Table, columns: Columns) -> Iterator[Row | Issue | Remark]:
    """Yield the rows that can be used, and what is wrong with any. A row that repeats the header is skipped.

    A cell that holds a formula's error is made empty, and a link in a column of pictures becomes its target.
    """
    assert table.header
    header, is_csv = table.header.cells, table.location.sheet is None
    for row in table.rows:
        fault = row.error or (_shift(row, header, columns) if is_csv else None)
        if fault:
            yield Issue(row.location, fault)
            continue
        if all(folded(a) == folded(b) for a, b in zip_longest(row.cells, header, fillvalue="")):
            continue
        if is_csv and 1 < row.width < len(header):
            yield Remark(_SHORT, f"{row.location} ({', '.join(row.cells)[:60]})")
        errors = [i for i, cell in enumerate(row.cells) if i not in columns.ignored and is_error(cell)]
        if columns.roles["exact"]:  # an export's JSON, beside which the code is only for people to read
            errors = []
        if in_code := [i for i in errors if i in columns.roles["sku"]]:
            yield Issue(row.location, f"The SKU is a formula's error, {row.cells[in_code[0]]}.")
            continue
        cells = list(row.cells)
        for i in filter(len(header).__gt__, errors):
            yield Issue(row.location, f"The cell under {header[i][:40]!r} is a formula's error, {cells[i]}.")
            cells[i] = ""
        for i in filter(len(cells).__gt__, columns.roles["images"]):
            cells[i] = _picture_of(cells[i])
        yield row._replace(cells=cells)


def _shift(row: Row, header: Sequence[str], columns: Columns) -> str | None:
    """Return why the cells of a CSV file's row seem to stand under the wrong headings, or None."""
    count = f"It has {max(row.width, len(row.cells))} cells under {len(header)} headings"
    if len(row.cells) > len(header):
        return f"{count}. Give each column a heading, and put a cell that holds the separator in quotation marks."
    if row.width >= len(header):
        return None
    for role, fits in (("barcodes", barcodes.is_gtin), ("images", named_as_picture)):
        own = columns.roles[role]
        if own and not any(row.cells[i] for i in own if i < len(row.cells)):
            for i, cell in enumerate(row.cells[: own[-1]]):
                if i not in columns.roles["sku"] and fits(cell):
                    stray = f"{cell[:60]} stands under {header[i][:40]!r}"
                    return f"{count}, and {stray}. Keep the separator of a cell that is empty."
    return None


def _picture_of(cell: str) -> str:
    """Return a link's target, unless its caption names a picture: a cell that is typed over keeps its old link."""
    if not isinstance(cell, Link) or is_url(cell) or named_as_picture(cell):
        return cell
    return cell.target if is_url(cell.target) else unquote(cell.target)
