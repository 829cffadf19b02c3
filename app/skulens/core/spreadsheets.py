"""CSV files that people will open in a spreadsheet."""

import csv
from collections.abc import Callable, Iterable
from typing import IO

from skulens.core.text import printable

ENCODING = "utf-8-sig"  # Excel takes a file for UTF-8 only if it starts with a byte order mark


def csv_writer(file: IO[str], header: Iterable[str]) -> Callable[[Iterable[object]], object]:
    """Write a header, and return a function that writes one row.

    Text that a spreadsheet would run as a formula gets an apostrophe before it.
    """

    def escape(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        return f"'{printable(cell)}" if cell.lstrip().startswith(("=", "+", "-", "@")) else printable(cell)

    writer = csv.writer(file)
    writer.writerow(header)
    return lambda row: writer.writerow(map(escape, row))
