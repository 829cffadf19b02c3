"""CSV files that people will open in a spreadsheet."""

import csv
from collections.abc import Callable, Iterable
from typing import IO

from skulens.core.text import printable

ENCODING = "utf-8-sig"  # Excel takes a file for UTF-8 only if it starts with a byte order mark

_FORMULA_SIGNS = ("=", "+", "-", "@")


def csv_writer(file: IO[str], header: Iterable[str]) -> Callable[[Iterable[object]], object]:
    """Write a header, and return a function that writes one row.

    Text that a spreadsheet would run as a formula gets an apostrophe before it.
    """

    def escape(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        return f"'{printable(cell)}" if cell.lstrip().startswith(_FORMULA_SIGNS) else printable(cell)

    writer = csv.writer(file)
    writer.writerow(map(escape, header))
    return lambda row: writer.writerow(map(escape, row))


def unguarded(cell: str) -> str:
    """Return a cell without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA_SIGNS) else cell
