"""A CSV file or a workbook as rows of text, as a person sees them in a spreadsheet."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple
from zipfile import ZipFile

from skulens.core import limits
from skulens.core.text import tidy
from skulens.imports.entries import Note, Place, Unreadable

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
_SEPARATORS = ",;\t|"
_HEAD = 100  # filled rows, among which the header must be
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"|\'(\d+)')  # how exports keep a spreadsheet from dropping zeros
_EXACT = 10**15  # a spreadsheet keeps 15 digits


class Date(str):
    """A cell that a workbook holds as a date or a time."""


class Row(NamedTuple):
    place: Place
    cells: Sequence[str]  # trimmed, and the last one is not empty
    fault: str | None = None


class Table(NamedTuple):
    place: Place
    first: Row | None  # None if no row fits
    rest: Iterator[Row]
    ragged: bool  # whether a cell past the last heading means that the others may have slipped


Fit = Callable[[Sequence[str]], int]  # how surely a row starts a table: 0 for not at all, 2 or more for certain


@dataclass
class Document:
    name: str
    content: bytes
    encoding: str | None = None

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith((b"PK\3\4", _OLD_WORKBOOK))

    def tables(self, fit: Fit) -> Iterator[Table]:
        """One for each sheet, from the row that fits. Raises `Unreadable`."""
        if self.is_workbook:
            for sheet in self._sheets:
                yield Table(Place(self.name, sheet.title), *_start(self._sheet_rows(sheet), fit), ragged=False)
        else:
            starts = [_start(self._rows(separator), fit) for separator in _SEPARATORS]
            best = max(starts, key=lambda start: (fit(start[0].cells), len(start[0].cells)) if start[0] else (0, 0))
            yield Table(Place(self.name), *best, ragged=True)

    def notes(self) -> Iterator[Note]:
        """One byte a letter does not say which alphabet it is of."""
        guessed = not (self.is_workbook or self.encoding or self._encoding.lower().startswith("utf"))
        if guessed and (sample := next((line for line in self._lines if not line.isascii()), None)):
            read = f"{self.name} is not Unicode, and was read as Western European: {sample.strip()[:80]!r}."
            yield Note(f"{read} If that is wrong, save it as CSV UTF-8 or give its encoding, and import it again.")

    @cached_property
    def _encoding(self) -> str:
        import chardet

        found = (
            self.encoding
            or chardet.detect(self.content, max_bytes=len(self.content) + 1, include_encodings=_ENCODINGS)["encoding"]
        )
        return found or "utf-8"

    @cached_property
    def _lines(self) -> list[str]:
        try:
            text = self.content.decode(self._encoding)
        except UnicodeError:
            raise Unreadable(
                f"It is not text in {self._encoding}. Save it as CSV UTF-8, or give its encoding."
            ) from None
        return io.StringIO(text.lstrip("\ufeff").rstrip("\x1a\0"), newline=None).readlines()

    @cached_property
    def _sheets(self) -> list[Any]:
        import openpyxl

        warnings.filterwarnings("ignore", module="openpyxl")  # of styles and extensions that it would not save again
        file, max_bytes = io.BytesIO(self.content), limits.WORKBOOK_XML_BYTES
        with _workbook_errors():
            if sum(part.file_size for part in ZipFile(file).infolist() if part.filename.endswith(".xml")) > max_bytes:
                raise Unreadable(f"The workbook unpacks to over {max_bytes // 2**30} GiB, the limit. Split it.")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]

    def _sheet_rows(self, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs declare a sheet's size as one cell, and some as the whole grid
        with _workbook_errors():
            for number, cells in enumerate(sheet.iter_rows(), 1):
                yield _row(Place(self.name, sheet.title, number), [*map(_shown, cells[: limits.IMPORT_COLUMNS + 1])])

    def _rows(self, separator: str) -> Iterator[Row]:
        """A stray quotation mark spoils its own row, and does not swallow the following ones."""
        lines, done, number = self._lines, 0, 0
        while done < len(lines):
            start, rest = done, map(lines.__getitem__, range(done, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                for cells in reader:
                    done, number = start + reader.line_num, number + 1
                    yield _row(Place(self.name, None, number), list(map(_unwrapped, cells)))
            except csv.Error:
                line, done, number = lines[done], done + 1, number + 1
                yield _lone_row(Place(self.name, None, number), line, separator)


def _lone_row(place: Place, line: str, separator: str) -> Row:
    """Spaces after a closing quotation mark do no harm."""
    try:
        tight = re.sub(rf'" +(?=[{separator}]|$)', '"', line)
        cells = next(csv.reader([tight], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return Row(place, [], "A quotation mark here is not closed, or not doubled; or a cell is far too long.")
    return _row(place, list(map(_unwrapped, cells)))


def _unwrapped(cell: str) -> str:
    found = _KEPT_AS_TEXT.fullmatch(cell := trimmed(cell))
    return found[1] or found[2] or "" if found else cell


def trimmed(cell: str) -> str:
    return tidy(cell.strip().strip("\ufeff\u200b\u200e\u200f\u202a\u202c"))  # which come of copying from a page


def _row(place: Place, cells: list[str]) -> Row:
    while cells and not cells[-1]:
        cells.pop()
    if (place.row or 0) > limits.IMPORT_ROWS:
        raise Unreadable(f"It has more than {limits.IMPORT_ROWS:,} rows, the limit. Split it.")
    return Row(place, cells)


def _start(rows: Iterator[Row], fit: Fit) -> tuple[Row | None, Iterator[Row]]:
    rows = (row for row in rows if row.cells or row.fault)
    head = list(islice(rows, _HEAD))
    fits = [min(fit(row.cells), 2) for row in head]
    if not any(fits):
        return None, iter(head)
    return head[first := fits.index(max(fits))], chain(head[first + 1 :], rows)


@contextmanager
def _workbook_errors() -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:  # a damaged file can fail anywhere in the reader
        detail = "The workbook is damaged, has a password, or is .xls or .ods. Save it as .xlsx or as CSV."
        raise Unreadable(detail) from error


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return trimmed(re.sub(r"_x([0-9A-F]{4})_", lambda code: chr(int(code[1], 16)), value))
        case datetime():
            return Date(str(value).removesuffix(" 00:00:00"))
        case date() | time() | timedelta():
            return Date(value)
        case bool():
            return str(value).upper()
    return _number(value, cell.number_format or "")


def _number(value: float, pattern: str) -> str:
    """In full, and with the zeros that its format gives it: 7 as `000` is the code 007."""
    pattern = re.sub(r'["\\]', "", pattern)
    if not abs(value) < _EXACT:
        return f"{value:.5E}"
    if decimals := re.fullmatch(r"0(?:\.(0+))?(%?)", pattern):
        if decimals[2]:
            return f"{100 * value:.15g}%"
        if value != int(value) and len(f"{value:.15g}".partition(".")[2]) <= len(decimals[1] or ""):
            return f"{value:.{len(decimals[1])}f}"
    if value != int(value):
        return f"{value:.15g}"
    if value < 0 or not re.fullmatch(r"0[0 -]*", pattern):
        return str(int(value))
    digits = str(int(value)).zfill(places := pattern.count("0"))
    return digits[:-places] + pattern.replace("0", "{}").format(*digits[-places:])
