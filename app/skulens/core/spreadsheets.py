"""CSV files that people will open in a spreadsheet."""

import csv
from collections.abc import Callable, Iterable
from typing import IO

from skulens.core.text import printable

ENCODING = "utf-8-sig"  # Excel takes a file for UTF-8 only if it starts with the mark


def csv_writer(file: IO[str], header: Iterable[str]) -> Callable[[Iterable[object]], object]:
    """Text that would be run as a formula gets an apostrophe before it."""

    def inert(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)

    (writer := csv.writer(file)).writerow(header)
    return lambda row: writer.writerow(map(inert, row))
