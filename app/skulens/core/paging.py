"""Cursor pagination. A cursor names the last item seen, so edits between pages skip and repeat nothing."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from skulens.core import limits
from skulens.core.problems import Invalid

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    """One page of a list."""

    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


class Paging(BaseModel):
    """The query parameters that choose a page."""

    limit: int = Field(100, ge=1, le=limits.PAGE_ITEMS)
    cursor: str | None = Field(None, max_length=2_000, description="`next` of the previous page.")


def paginate(
    session: Session,
    query: Select[*tuple[Any, ...]],
    paging: Paging,
    *,
    by: InstrumentedAttribute[Any],
    show: Callable[..., Item],
    descending: bool = False,
    first: Sequence[Item] = (),
) -> Page[Item]:
    """Return one page of `query`, ordered by the unique column `by` of its first entity.

    `show` makes an item from each row's fields. `first` are items that have no row. They head a list that is in rising
    order of row numbers, and count as the rows up to 0.
    """
    head: list[tuple[Any, Item]] = list(enumerate(first, 1 - len(first)))
    if paging.cursor:
        last = _read_cursor(paging.cursor, by.type.python_type)
        query = query.where(by < last if descending else by > last)
        head = [(number, item) for number, item in head if number > last]
    room = max(paging.limit - len(head), 0)
    rows = session.execute(query.order_by(by.desc() if descending else by).limit(room + 1)).all()
    cursor = None
    if len(head) + len(rows) > paging.limit:
        last = getattr(rows[-2][0], by.key) if room else head[paging.limit - 1][0]
        cursor = _cursor_of(last)
    return Page(items=[*(item for _, item in head[: paging.limit]), *(show(*row) for row in rows[:room])], next=cursor)


def slice_of(paging: Paging, total: int) -> tuple[slice, str | None]:
    """Return a page of a list that is computed for each request, and the cursor of the next page."""
    start = max(_read_cursor(paging.cursor, int), 0) if paging.cursor else 0
    stop = start + paging.limit
    return slice(start, stop), _cursor_of(stop) if stop < total else None


def _cursor_of(value: object) -> str:
    return base64.urlsafe_b64encode(str(value).encode()).decode().rstrip("=")


def _read_cursor(cursor: str, kind: type) -> Any:
    """Return the value of type `kind` that a cursor holds, or raise `Invalid`."""
    try:
        text = base64.b64decode(cursor + "=" * (-len(cursor) % 4), altchars="-_", validate=True).decode()
        if "\0" in text or (kind is int and len(text) > 18):
            raise ValueError(text)
        return kind(text)
    except ValueError:
        raise Invalid("invalid_cursor", "`cursor` must be the `next` of an earlier page of this list.") from None
