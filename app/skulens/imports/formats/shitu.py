"""A gallery of PP-ShiTu: a text file with no header, in which each line is a picture's path and then its label."""

import re
from collections.abc import Iterator

from skulens.imports.cells import Document
from skulens.imports.entries import Entry, Issue, Location, Picture, Record
from skulens.imports.values import trim
from skulens.vision.decoder import PICTURE_SUFFIXES

# The gap is a tab or a space. In a list for training, a label is a number, and the picture's own number follows it.
_PATH = rf"[^\t]+?(?:{'|'.join(map(re.escape, PICTURE_SUFFIXES))})"
_LINE = re.compile(rf"({_PATH})[\t ]+(?:(\d+) \d+|([^\t]+)(?:\t\d+)?)", re.IGNORECASE)
_MAX_LINE = 2_000


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of a gallery's list, or None if the document is not one."""
    if document.is_workbook or not document.name.lower().endswith(".txt"):
        return None
    return _records(document) if _parse(next(filter(str.strip, document.lines), "")) else None


def _records(document: Document) -> Iterator[Record]:
    yield from document.notes()
    for number, line in enumerate(document.lines, 1):
        location = Location(document.name, None, number)
        if found := _parse(line):
            yield Entry(location, trim(found[2] or found[3]), pictures=[Picture(found[1])])
        elif line.strip():
            yield Issue(location, "A line is a picture's path, a tab and a label.")


def _parse(line: str) -> re.Match[str] | None:
    return _LINE.fullmatch(line.strip()) if len(line) <= _MAX_LINE else None
