"""The identity and role of whoever sent a request."""

import enum
from typing import NamedTuple


class Role(enum.StrEnum):
    """Each role may do all that the ones before it may."""

    LOOKUP = "lookup"
    FIELD = "field"
    OPERATOR = "operator"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        """Return whether this role may do all that `other` may."""
        order = list(Role)
        return order.index(self) >= order.index(other)


class Caller(NamedTuple):
    """The API key behind a request, with its role and rate limits."""

    key: int  # the id of the key's row
    name: str
    role: Role
    requests_per_minute: int | None = None
    crops_per_minute: int | None = None

    @property
    def is_operator(self) -> bool:
        """Whether the key may change the catalogue, and see every scan."""
        return self.role.includes(Role.OPERATOR)
