"""Reading the cells that say when a SKU or a picture starts and ends."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time

from skulens.core.times import read_time
from skulens.imports.entries import ReadError
from skulens.imports.values import is_nothing

_WRITTEN = re.compile(r"(\d{1,4})([./-])\s?(\d{1,2})\2\s?(\d{1,4})\.?(?:[ T](\d{1,2})(:.+))?")


def parse_period(start: str, end: str) -> tuple[datetime | None, datetime | None]:
    """Return the times in two cells, either of which may be empty. An end that is a date alone includes that day.

    Raises `ReadError` for a cell that is no date or could be two, and for an end before the start.
    """
    if not (start or end):
        return None, None
    first, last = _parse(start, time.min), _parse(end, time.max)
    if first and last and last <= first:
        raise ReadError(f"It ends, {end}, before it starts, {start}.")
    return first, last


def _parse(cell: str, time_of_day: time) -> datetime | None:
    if not cell or is_nothing(cell):
        return None
    try:
        return read_time(_as_iso(cell), time_of_day=time_of_day)
    except ValueError:
        raise ReadError(f"{cell[:40]!r} is no date from 1970 on. Write it like 2027-01-31.") from None


def _from_month_name(cell: str) -> str:
    """Return a date such as 31-Jan-2027 or January 31, 2027 with its year first, and any other text as it is."""
    words = " ".join(re.findall(r"\w+", cell))
    for pattern in ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"):
        with suppress(ValueError):
            return datetime.strptime(words, pattern).replace(tzinfo=UTC).date().isoformat()
    return cell


def _as_iso(cell: str) -> str:
    """Return a date with its year first. With full stops the day leads; otherwise the numbers must show which does."""
    found = _WRITTEN.fullmatch(cell)
    if not found:
        return _from_month_name(cell)
    first, separator, second, third, hour, rest = found.groups()
    if len(first) == 4:
        year, month, day = first, second, third
    elif len(third) != 4:
        raise ReadError(f"It is not clear which part of {cell} is the year. Write it like 2027-01-31.")
    elif separator == "." or int(first) > 12 or int(first) == int(second):
        day, month, year = first, second, third
    elif int(second) > 12:
        month, day, year = first, second, third
    else:
        raise ReadError(f"{cell} could start with the day or with the month. Write it like 2027-01-31.")
    is_date = hour is None or (int(hour) == 0 and not rest.strip(":0"))  # a spreadsheet's date is a midnight
    return f"{year}-{month:0>2}-{day:0>2}" + ("" if is_date else f"T{hour:0>2}{rest}")
