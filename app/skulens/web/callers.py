"""Who is asking."""

import enum
from typing import NamedTuple


class Role(enum.StrEnum):
    """Each role may do all that the ones before it may."""

    LOOKUP = "lookup"
    OPERATOR = "operator"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        order = list(Role)
        return order.index(self) >= order.index(other)


class Caller(NamedTuple):
    key: int  # its row
    name: str
    role: Role
    requests_per_minute: int | None = None
    crops_per_minute: int | None = None
