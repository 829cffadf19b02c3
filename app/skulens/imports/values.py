"""What a cell may hold beside plain text: a date, a link, a formula's error, or a stand-in for nothing."""

import re
from typing import Self

from skulens.core.text import tidy

# Spreadsheets translate their errors, as in #WERT!, #¡REF! and #I/T. A column that is too narrow is saved as ####.
_ERROR = re.compile(r"#(?:[¡¿]?[^\W\d][\w/]{1,11}[!?]|N/[ABD]|NV|I/T|Н/Д|GETTING_DATA|#{2,})|Err:5\d\d", re.IGNORECASE)  # noqa: RUF001
_NOTHING = re.compile(r"[-\u2013\u2014]|n/a|N/A|null|NULL|nan|NaN|\\N")


class Date(str):
    """A cell that a workbook holds as a date or a time."""


class Link(str):
    """A cell's caption, with the `target` that a click on it opens."""

    target: str

    @classmethod
    def to(cls, target: str, *, caption: str) -> Self:
        """Return a caption that links to `target`."""
        link = cls(caption)
        link.target = target
        return link


def trim(cell: str) -> str:
    """Return a cell without surrounding spaces, or the invisible marks that copying from a web page leaves."""
    return tidy(cell.strip().strip("\ufeff\u200b\u200e\u200f\u202a\u202c"))


def is_error(cell: str) -> bool:
    """Return whether a cell is what a spreadsheet shows in place of a value, such as `#N/A`."""
    return bool(_ERROR.fullmatch(cell))


def is_nothing(cell: str) -> bool:
    """Return whether a cell is how a database or a person writes that there is no value, such as `NULL` or a dash."""
    return bool(_NOTHING.fullmatch(cell))
