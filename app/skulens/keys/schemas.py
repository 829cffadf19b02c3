"""The bodies and answers of the key routes."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from skulens.core import limits
from skulens.core.database import now
from skulens.core.text import Name
from skulens.core.times import EndTime
from skulens.web.callers import Role
from skulens.web.schemas import Body


def _is_no_boolean(rate: object) -> object:
    if isinstance(rate, bool):
        raise ValueError("must be a number, or null for no limit")
    return rate


def _is_to_come(moment: datetime) -> datetime:
    if moment <= now():
        raise ValueError("must lie in the future. To stop a key now, revoke it")
    return moment


PerMinute = Annotated[
    int | None,
    Field(ge=1, le=limits.PER_MINUTE, description="In each API process; null for no limit."),
    BeforeValidator(_is_no_boolean),
]


class Rates(Body):
    """A key's rate limits, and when it expires."""

    requests_per_minute: PerMinute = None
    crops_per_minute: PerMinute = None
    expires_at: Annotated[EndTime, AfterValidator(_is_to_come)] | None = Field(
        None, description="Null for never. A date alone means the end of that day in UTC."
    )


class KeyCreate(Rates):
    """A key to create."""

    name: Name = Field(description="Who or what uses it.")
    role: Role


class Key(BaseModel):
    """An API key, without its secret."""

    id: str
    name: str
    role: Role
    requests_per_minute: PerMinute
    crops_per_minute: PerMinute
    startup: bool = Field(description="Whether it is the admin key that each start sets, which cannot be revoked.")
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewKey(Key):
    """A key that has just been created, with its secret."""

    key: str = Field(description="The secret. It is shown this once, and only its hash is stored.")
