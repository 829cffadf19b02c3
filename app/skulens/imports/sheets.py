"""Reading a workbook's visible sheets, within bounded memory, with each cell as a spreadsheet shows it."""

import io
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl.reader.excel import ExcelReader

from skulens.core import limits
from skulens.imports.entries import ReadError
from skulens.imports.values import Date, Link, trim
from skulens.imports.workbook_parts import CheckedParts

_XML_PARTS = (".xml", ".rels")
_MAX_EXACT = 10**15  # a spreadsheet keeps 15 digits


class Sheets:
    """An open workbook. Every method raises `ReadError` for one that is damaged or over a limit."""

    def __init__(self, content: bytes, *, max_xml_bytes: int) -> None:
        warnings.filterwarnings("ignore", module="openpyxl")  # it warns of styles that it could not save again
        file = io.BytesIO(content)
        allowed = min(max_xml_bytes, max(limits.WORKBOOK_GROWTH * len(content), limits.WORKBOOK_BYTES_ALWAYS))
        with _workbook_errors():
            if sum(part.file_size for part in ZipFile(file).infolist() if part.filename.endswith(_XML_PARTS)) > allowed:
                limit = f"over {allowed // 2**20:,} MiB, the limit for one of its size"
                raise ReadError(f"The workbook unpacks to {limit}. Copy its filled cells to a new one, or save a CSV.")
            try:
                self._open(file)
            except ValueError:  # some programs declare a size that is no range, such as `A1:`
                self._open(_without_declared_sizes(file))

    def __iter__(self) -> Iterator[tuple[str, Iterator[list[str]]]]:
        """Yield each visible sheet's title and its rows, the empty ones too."""
        return ((sheet.title, self._rows(sheet)) for sheet in self._sheets if sheet.sheet_state == "visible")

    def _open(self, file: io.BytesIO) -> None:
        reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        reader.archive = self._parts = CheckedParts(file)
        reader.read()
        self._sheets: list[Any] = reader.wb.worksheets

    def _rows(self, sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # some programs declare a sheet's size as one cell, and some as the whole grid
        with _workbook_errors():
            links = self._parts.links(sheet._worksheet_path)
            for number, cells in enumerate(sheet.iter_rows(), 1):
                texts = list(map(_cell_text, cells[: limits.IMPORT_COLUMNS + 1]))
                for column, target in links.get(number, {}).items():
                    if column <= len(texts) and texts[column - 1]:
                        texts[column - 1] = Link.to(target, caption=texts[column - 1])
                yield texts


def _without_declared_sizes(workbook: io.BytesIO) -> io.BytesIO:
    """Return a copy of a workbook's XML parts, in which no sheet declares its size."""
    copy = io.BytesIO()
    with ZipFile(workbook) as source, ZipFile(copy, "w", ZIP_DEFLATED) as target:
        for name in (name for name in source.namelist() if name.endswith(_XML_PARTS)):
            with source.open(name) as part, target.open(name, "w", force_zip64=True) as out:
                out.write(re.sub(rb"<(\w+:)?dimension [^>]*/>", b"", part.read(2**16)))
                shutil.copyfileobj(part, out)
    return copy


@contextmanager
def _workbook_errors() -> Iterator[None]:
    """Turn any failure of openpyxl into `ReadError`."""
    try:
        yield
    except ReadError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in the reader
        detail = "The workbook is damaged, has a password, or is .xls or .ods. Save it as .xlsx or as CSV."
        raise ReadError(detail) from error


def _cell_text(cell: Any) -> str:
    """Return a workbook's cell as a spreadsheet shows it."""
    value = cell.value
    match value:
        case None:
            return ""
        case str():
            return trim(re.sub(r"_x([0-9A-F]{4})_", lambda code: chr(int(code[1], 16)), value))
        case datetime():
            return Date(str(value).removesuffix(" 00:00:00"))
        case date() | time() | timedelta():
            return Date(value)
        case bool():
            return str(value).upper()
    return _format_number(value, cell.number_format or "")


def _format_number(value: float, pattern: str) -> str:
    """Write a number in full, with the zeros that its format gives it: 7 as `000` is the code 007."""
    pattern = re.sub(r'["\\]', "", pattern)
    if not abs(value) < _MAX_EXACT:
        return f"{value:.5E}"
    fixed = re.fullmatch(r"0(?:\.(0+))?(%?)", pattern)
    if fixed and fixed[2]:
        return f"{_in_full(100 * value)}%"
    whole, _, decimals = _in_full(value).partition(".")
    if decimals:
        return f"{whole}.{decimals.ljust(len(fixed[1] or '') if fixed else 0, '0')}"
    if value < 0 or not re.fullmatch(r"0[0 -]*", pattern):
        return whole
    width = pattern.count("0")
    digits = whole.zfill(width)
    return digits[:-width] + pattern.replace("0", "{}").format(*digits[-width:])


def _in_full(value: float) -> str:
    """Write a number to 15 digits, which hides the error of a formula's arithmetic, and with no exponent."""
    return f"{Decimal(f'{value + 0.0:.15g}'):f}"
