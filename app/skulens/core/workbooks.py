"""Writing workbooks. Text is always written as text, so that leading zeros stay and nothing is run as a formula."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, count, islice
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

_SHEET_ROWS = 1_000_000  # a little under what a spreadsheet can open
_UNSAFE = re.compile(r"_(?=x[0-9A-F]{4}_)|[\r\ufffe\uffff]")


def write_sheets(book: Workbook, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write rows to a sheet of a write-only workbook, and go on in numbered sheets once it is full."""

    def cell_of(value: object, font: Font | None = None) -> Any:
        if not isinstance(value, str):
            return value
        if not value:
            return None
        cell = WriteOnlyCell(sheet, _UNSAFE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        cell.data_type = "s"
        if font:
            cell.font = font
        if value[0] in "=+-@0123456789":  # it stays text when a person edits it, too
            cell.number_format = "@"
        return cell

    rows = iter(rows)
    for number in count(1):
        first = list(islice(rows, 1))
        if not first and number > 1:
            return
        sheet = book.create_sheet(title if number == 1 else f"{title} {number}")
        sheet.freeze_panes = "A2"
        for column, heading in enumerate(header):
            dimension = sheet.column_dimensions[get_column_letter(column + 1)]
            dimension.width = 45 if heading in ("name", "image") else 20
            if not first or not isinstance(first[0][column] if column < len(first[0]) else None, int | float):
                dimension.number_format = "@"
        sheet.append([cell_of(heading, Font(bold=True)) for heading in header])
        for row in chain(first, islice(rows, _SHEET_ROWS - 1)):
            sheet.append([cell_of(value) for value in row])
