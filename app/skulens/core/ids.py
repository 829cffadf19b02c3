"""Row numbers as the opaque ids of the API, such as `ref_12`."""

import re
from dataclasses import dataclass

from skulens.core.problems import NotFound


@dataclass(frozen=True)
class Ids:
    """The ids of one kind of row. `noun` names that kind in errors."""

    prefix: str
    noun: str

    def show(self, number: int) -> str:
        """Return the id of a row number."""
        return f"{self.prefix}_{number}"

    def parse(self, text: str) -> int:
        """Return the row number in an id. Raise `NotFound` if the text is no id of this kind."""
        found = re.fullmatch(rf"{self.prefix}_([1-9][0-9]{{0,17}})", text)
        if not found:
            raise self.not_found(text)
        return int(found[1])

    def not_found(self, text: str) -> NotFound:
        """Return the problem to raise for an id that names no row."""
        return NotFound(f"{self.noun}_not_found", f"There is no {self.noun} with the id {text[:40]!r}.")
