"""Reading a CSV file or a workbook as rows of text, as a person sees them in a spreadsheet."""

import csv
import io
import re
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from skulens.core import limits
from skulens.core.text import tidy
from skulens.imports.entries import Location, Note, ReadError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 100  # the header must be among this many filled rows
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_XML_PARTS = (".xml", ".rels")
_KEPT_AS_TEXT = re.compile(r'\A(?:="([^"]*)"|\'(\d+))\Z')  # how exports keep a spreadsheet from dropping zeros
_MAX_EXACT = 10**15  # a spreadsheet keeps 15 digits


class Date(str):
    """A cell that a workbook holds as a date or a time."""


class Row(NamedTuple):
    """A row's cells as text, and its location."""

    location: Location
    cells: Sequence[str]  # trimmed, and the last one is not empty
    error: str | None = None  # why the row could not be split into cells


class Table(NamedTuple):
    """A CSV file or one sheet of a workbook, split at its header."""

    location: Location
    header: Row | None  # or the first row, in a format with no header; None if no row could be either
    rows: Iterator[Row]  # those that follow


HeaderScorer = Callable[[Sequence[str]], int]  # how surely a row starts a table: 0 for not at all, 2 or more if certain


@dataclass
class Document:
    """A file of an import that may list SKUs. If `encoding` is None, a CSV file's encoding is detected."""

    name: str
    content: bytes
    encoding: str | None = None
    max_xml_bytes: int | None = None  # that a workbook may unpack to, if that is less than for an import

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith((b"PK\3\4", _OLD_WORKBOOK))

    def tables(self, score: HeaderScorer) -> Iterator[Table]:
        """Yield a table for each visible sheet, or the one table of a CSV file.

        A table starts at the row that `score` rates highest. A CSV file is split by whichever separator gives the best
        header. Raises `ReadError` for a file that is damaged or over a limit.
        """
        if self.is_workbook:
            for sheet in self._sheets:
                yield _find_table(Location(self.name, sheet.title), self._sheet_rows(sheet), score)
        else:
            tables = [_find_table(Location(self.name), self._csv_rows(separator), score) for separator in _SEPARATORS]
            yield max(tables, key=lambda t: (score(t.header.cells), len(t.header.cells)) if t.header else (0, 0))

    def notes(self) -> Iterator[Note]:
        """Yield a line to check if the file was read as Windows-1252, as single bytes do not identify an alphabet."""
        if self.is_workbook or self.encoding or self._detected_encoding.lower().startswith("utf"):
            return
        if sample := next((line for line in self._lines if not line.isascii()), None):
            note = f"{self.name} is not Unicode, and was read as Western European: {sample.strip()[:80]!r}."
            yield Note(f"{note} If that is wrong, save it as CSV UTF-8 or give its encoding, and import it again.")

    @cached_property
    def _detected_encoding(self) -> str:
        import chardet

        detected = chardet.detect(self.content, max_bytes=len(self.content) + 1, include_encodings=_ENCODINGS)
        return detected["encoding"] or "utf-8"

    @cached_property
    def _lines(self) -> list[str]:
        encoding = self.encoding or self._detected_encoding
        try:
            text = self.content.decode(encoding)
        except UnicodeError:
            raise ReadError(f"It is not text in {encoding}. Save it as CSV UTF-8, or give its encoding.") from None
        return io.StringIO(text.lstrip("\ufeff").rstrip("\x1a\0"), newline=None).readlines()

    @cached_property
    def _sheets(self) -> list[Any]:
        """The visible sheets. They are cached because opening a workbook scans each sheet that declares no size."""
        import openpyxl

        warnings.filterwarnings("ignore", module="openpyxl")  # it warns of styles that it could not save again
        file, max_bytes = io.BytesIO(self.content), self.max_xml_bytes or limits.WORKBOOK_XML_BYTES
        with _workbook_errors():
            xml_bytes = sum(part.file_size for part in ZipFile(file).infolist() if part.filename.endswith(_XML_PARTS))
            if xml_bytes > max_bytes:
                raise ReadError(f"The workbook unpacks to over {max_bytes // 2**20:,} MiB, the limit. Split it.")
            load = partial(openpyxl.load_workbook, read_only=True, data_only=True, keep_links=False)
            try:
                book = load(file)
            except ValueError:  # some programs declare a size that is no range, such as `A1:`
                book = load(_without_declared_sizes(file))
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]

    def _sheet_rows(self, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs declare a sheet's size as one cell, and some as the whole grid
        with _workbook_errors():
            for number, cells in enumerate(sheet.iter_rows(), 1):
                texts = map(_cell_text, cells[: limits.IMPORT_COLUMNS + 1])
                yield _row(Location(self.name, sheet.title, number), texts)

    def _csv_rows(self, separator: str) -> Iterator[Row]:
        """Yield the rows of a CSV file. A stray quotation mark spoils only its own row, and not those that follow."""
        lines, read_csv = self._lines, partial(csv.reader, delimiter=separator, skipinitialspace=True, strict=True)
        next_line = number = 0
        while next_line < len(lines):
            start = next_line
            reader = read_csv(map(lines.__getitem__, range(start, len(lines))))
            try:
                for cells in reader:
                    next_line, number = start + reader.line_num, number + 1
                    yield _row(Location(self.name, None, number), map(_unwrap, cells))
            except csv.Error:  # try the line alone, and without spaces after its closing quotation marks
                line = re.sub(rf'" +(?=[{separator}]|$)', '"', lines[next_line])
                next_line, number = next_line + 1, number + 1
                try:
                    yield _row(Location(self.name, None, number), map(_unwrap, next(read_csv([line]))))
                except csv.Error:
                    detail = "A quotation mark here is not closed, or not doubled; or a cell is far too long."
                    yield Row(Location(self.name, None, number), [], detail)


def _unwrap(cell: str) -> str:
    """Trim a CSV cell, and turn `="007"` or `'007` into `007`."""
    return _KEPT_AS_TEXT.sub(r"\1\2", trim(cell))


def trim(cell: str) -> str:
    """Return a cell without surrounding spaces, or the invisible marks that copying from a web page leaves."""
    return tidy(cell.strip().strip("\ufeff\u200b\u200e\u200f\u202a\u202c"))


def _row(location: Location, values: Iterable[str]) -> Row:
    """Build a row without its trailing empty cells, and enforce the limit on rows."""
    cells = list(values)
    while cells and not cells[-1]:
        cells.pop()
    if (location.row or 0) > limits.IMPORT_ROWS:
        raise ReadError(f"It has more than {limits.IMPORT_ROWS:,} rows, the limit. Split it.")
    return Row(location, cells)


def _find_table(location: Location, rows: Iterator[Row], score: HeaderScorer) -> Table:
    """Split rows at the first one with the best score, leaving out blank rows."""
    rows = (row for row in rows if row.cells or row.error)
    head = list(islice(rows, _HEADER_SEARCH_ROWS))
    scores = [min(score(row.cells), 2) for row in head]
    if not any(scores):
        return Table(location, None, iter(head))
    best = scores.index(max(scores))
    return Table(location, head[best], chain(head[best + 1 :], rows))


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
    if decimals := re.fullmatch(r"0(?:\.(0+))?(%?)", pattern):
        if decimals[2]:
            return f"{100 * value:.15g}%"
        if value != int(value) and len(f"{value:.15g}".partition(".")[2]) <= len(decimals[1] or ""):
            return f"{value:.{len(decimals[1])}f}"
    if value != int(value):
        return f"{value:.15g}"
    if value < 0 or not re.fullmatch(r"0[0 -]*", pattern):
        return str(int(value))
    width = pattern.count("0")
    digits = str(int(value)).zfill(width)
    return digits[:-width] + pattern.replace("0", "{}").format(*digits[-width:])
