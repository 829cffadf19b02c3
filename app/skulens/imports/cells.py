"""Reading a CSV file or a workbook as rows of text, as a person sees them in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from skulens.core import limits
from skulens.core.spreadsheets import unguarded
from skulens.imports.entries import Location, Note, ReadError
from skulens.imports.values import trim

if TYPE_CHECKING:
    from skulens.imports.sheets import Sheets

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 100  # the header must be among this many filled rows
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_KEPT_AS_TEXT = re.compile(r'\A(?:="([^"]*)"|\'(\d+))\Z')  # how exports keep a spreadsheet from dropping zeros


class Row(NamedTuple):
    """A row's cells as text, and its location."""

    location: Location
    cells: Sequence[str]  # trimmed, and the last one is not empty
    error: str | None = None  # why the row could not be split into cells
    width: int = 0  # the number of cells as it was written, with the empty ones at its end


class Table(NamedTuple):
    """A CSV file or one sheet of a workbook, split at its header."""

    location: Location
    header: Row | None  # or the first row, in a format with no header; None if no row could be either
    rows: Iterator[Row]  # those that follow


HeaderScorer = Callable[[Sequence[str]], int]  # how surely a row starts a table: 0 for not at all, 2 or more if certain


def _no_picture(path: str) -> bytes:
    raise ReadError(f"{path} is not in the upload.")


@dataclass
class Document:
    """A file of an import that may list SKUs. If `encoding` is None, a CSV file's encoding is detected."""

    name: str
    content: bytes
    encoding: str | None = None
    max_xml_bytes: int | None = None  # that a workbook may unpack to, if that is less than for an import
    columns: Mapping[str, str] = field(default_factory=dict)  # the roles that the user has assigned to headings
    read_picture: Callable[[str], bytes] = _no_picture  # returns one that the document names, or raises `ReadError`

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith((b"PK\3\4", _OLD_WORKBOOK))

    def tables(self, score: HeaderScorer) -> Iterator[Table]:
        """Yield a table for each visible sheet, or the one table of a CSV file.

        A table starts at the row that `score` rates highest. A CSV file is split by whichever separator gives the best
        header. Raises `ReadError` for a file that is damaged or over a limit.
        """
        if self.is_workbook:
            for title, rows in self._sheets:
                yield _find_table(Location(self.name, title), _numbered(Location(self.name, title), rows), score)
        else:
            tables = [_find_table(Location(self.name), self._csv_rows(separator), score) for separator in _SEPARATORS]
            yield max(tables, key=lambda t: (score(t.header.cells), len(t.header.cells)) if t.header else (0, 0))

    def shop_table(self, is_header: Callable[[Sequence[str]], bool]) -> tuple[Table, list[Note]] | None:
        """Return the table of a shop's format with the document's notes, or None if no sheet has that header.

        A document whose columns the user has assigned is an ordinary table, whoever wrote it.
        """
        tables = [] if self.columns else list(self.tables(lambda cells: 2 * is_header(cells)))
        found = next((table for table in tables if table.header), None)
        others = [table for table in tables if found and table is not found and next(table.rows, None)]
        notes = [Note(f"{table.location} was passed over. Save it as a file of its own.") for table in others]
        return (found, [*self.notes(), *notes]) if found else None

    def notes(self) -> Iterator[Note]:
        """Yield a line to check if the file was read as Windows-1252, as single bytes do not identify an alphabet."""
        if self.is_workbook or self.encoding or self._detected_encoding.lower().startswith("utf"):
            return
        if sample := next((line for line in self.lines if not line.isascii()), None):
            note = f"{self.name} is not Unicode, and was read as Western European: {sample.strip()[:80]!r}."
            yield Note(f"{note} If that is wrong, save it as CSV UTF-8 or give its encoding, and import it again.")

    @cached_property
    def _detected_encoding(self) -> str:
        import chardet

        detected = chardet.detect(self.content, max_bytes=len(self.content) + 1, include_encodings=_ENCODINGS)
        return detected["encoding"] or "utf-8"

    @cached_property
    def lines(self) -> list[str]:
        """The lines of a text file. Raises `ReadError` if it is not in its encoding."""
        encoding = self.encoding or self._detected_encoding
        try:
            text = self.content.decode(encoding)
        except UnicodeError:
            raise ReadError(f"It is not text in {encoding}. Save it as CSV UTF-8, or give its encoding.") from None
        return io.StringIO(text.lstrip("\ufeff").rstrip("\x1a\0"), newline=None).readlines()

    @cached_property
    def _sheets(self) -> "Sheets":
        from skulens.imports.sheets import Sheets  # openpyxl takes a while to import

        return Sheets(self.content, max_xml_bytes=self.max_xml_bytes or limits.WORKBOOK_XML_BYTES)

    def _csv_rows(self, separator: str) -> Iterator[Row]:
        """Yield the rows of a CSV file. A stray quotation mark spoils only its own row, and not those that follow."""
        lines, read_csv = self.lines, partial(csv.reader, delimiter=separator, skipinitialspace=True, strict=True)
        next_line = number = 0
        while next_line < len(lines):
            start = next_line
            reader = read_csv(map(lines.__getitem__, range(start, len(lines))))
            try:
                for cells in reader:
                    next_line, number = start + reader.line_num, number + 1
                    if cells or number > limits.IMPORT_ROWS:  # empty lines only count towards the limit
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
    """Trim a CSV cell, and turn `="007"` or `'007` into `007`, and `'+1` into `+1`."""
    cell = trim(cell)
    return unguarded(_KEPT_AS_TEXT.sub(r"\1\2", cell)).lstrip() if cell.startswith(("'", "=")) else cell


def _numbered(sheet: Location, rows: Iterable[list[str]]) -> Iterator[Row]:
    return (_row(sheet._replace(row=number), cells) for number, cells in enumerate(rows, 1))


def _row(location: Location, values: Iterable[str]) -> Row:
    """Build a row without its trailing empty cells, and enforce the limit on rows."""
    cells = list(values)
    width = len(cells)
    while cells and not cells[-1]:
        cells.pop()
    if (location.row or 0) > limits.IMPORT_ROWS:
        raise ReadError(f"It has more than {limits.IMPORT_ROWS:,} rows, the limit. Split it.")
    return Row(location, cells, width=width)


def _find_table(location: Location, rows: Iterator[Row], score: HeaderScorer) -> Table:
    """Split rows at the first one with the best score, leaving out blank rows."""
    rows = (row for row in rows if row.cells or row.error)
    head = list(islice(rows, _HEADER_SEARCH_ROWS))
    scores = [min(score(row.cells), 2) for row in head]
    if not any(scores):
        return Table(location, None, iter(head))
    best = scores.index(max(scores))
    return Table(location, head[best], chain(head[best + 1 :], rows))
