"""What the groups of methods share."""

from collections.abc import Iterable
from typing import ClassVar

from skulens_client.connection import Connection, quote_segment


class Resource:
    """The methods for the routes under one path."""

    _ROUTE: ClassVar[str]

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _path(self, *segments: str) -> str:
        """Return the path below this resource's, with each segment escaped."""
        return "/".join([self._ROUTE, *map(quote_segment, segments)])


def as_list(texts: str | Iterable[str]) -> list[str]:
    """Return codes or ids as a list. One that is given alone is not split into its letters."""
    return [texts] if isinstance(texts, str) else list(texts)


def as_box(box: Iterable[float]) -> list[int | float]:
    """Return a box as plain numbers that JSON takes, even if it is a row of an array."""
    return [int(side) if side.is_integer() else side for side in map(float, box)]
