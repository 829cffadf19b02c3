"""Row numbers as the opaque ids of the API, such as `ref_12`."""

import re
from dataclasses import dataclass

from skulens.core.problems import NotFound


@dataclass(frozen=True)
class Ids:
    prefix: str
    noun: str

    def show(self, number: int) -> str:
        return f"{self.prefix}_{number}"

    def parse(self, text: str) -> int:
        found = re.fullmatch(rf"{self.prefix}_([1-9][0-9]{{0,17}})", text)
        if not found:
            raise self.not_found(text)
        return int(found[1])

    def not_found(self, text: str) -> NotFound:
        return NotFound(f"{self.noun}_not_found", f"There is no {self.noun} with the id {text[:40]!r}.")
