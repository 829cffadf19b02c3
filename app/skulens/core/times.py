"""Times as people send them, and the pydantic types that read them."""

from datetime import UTC, date, datetime, time
from typing import Annotated

from pydantic import BeforeValidator


def read_time(text: object, *, time_of_day: time = time.min) -> datetime:
    """Return an ISO 8601 time in UTC. One with no offset is taken as UTC, and a date alone gets `time_of_day`."""
    text = str(text).strip().upper()
    try:
        is_date = len(text) <= len("2026-01-31")
        moment = datetime.combine(date.fromisoformat(text), time_of_day) if is_date else datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("must be like 2026-01-31 or 2026-01-31T14:30:00+01:00 (in a URL, write + as %2B)") from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not datetime(1970, 1, 1, tzinfo=UTC) <= moment <= datetime.max.replace(tzinfo=UTC):
        raise ValueError("must lie in the years 1970 to 9999")
    return moment.astimezone(UTC)


def write_time(moment: datetime, *, time_of_day: time = time.min) -> str:
    """Return the shortest text that `read_time` reads as `moment`, which must be in UTC."""
    return moment.date().isoformat() if moment.time() == time_of_day else moment.isoformat().replace("+00:00", "Z")


Time = Annotated[datetime, BeforeValidator(lambda text: read_time(text))]
EndTime = Annotated[datetime, BeforeValidator(lambda text: read_time(text, time_of_day=time.max))]
