"""The requests and responses of history and of merges."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from skulens.catalogue.changes import Action
from skulens.catalogue.schemas import Sku
from skulens.core.paging import Paging
from skulens.core.text import Code, Name, ShortLine
from skulens.web.schemas import Body

_SIDE = (
    "The SKU's or the assortment's fields, if any of them changed, and those of its `references`, `assortments`, "
    "`aliases` and `skus` that did. Null if it did not exist."
)


class Difference(BaseModel):
    """One value before and after a change, as text for a person. Null is no value."""

    field: str
    old: str | None
    new: str | None
    picture: str | None = Field(None, description="The SHA-256 of the picture that it is about, if any.")


class ChangeContent(BaseModel):
    """What a change does. A dry run lists these."""

    action: Action
    sku: str | None = Field(description="The code that the SKU had then. Null for a change to an assortment.")
    assortment: str | None
    before: dict[str, Any] | None = Field(description=_SIDE)
    after: dict[str, Any] | None
    differences: list[Difference]
    omitted: int = Field(description="How many more references, members or aliases it touched than are shown.")


class Change(ChangeContent):
    """A change that was made to the catalogue."""

    id: str
    at: datetime
    key: str | None = Field(description="The name of the key that made it.")
    job: str | None
    undoes: str | None = Field(description="The change that it undid.")
    undone_by: str | None = Field(description="The change that undid it, unless that has been undone in turn.")


class ChangeQuery(Paging):
    """The query parameters that choose a page of changes."""

    sku: Code | None = Field(None, description="Only those that touched this SKU, under any code. It may be deleted.")
    job: ShortLine | None = Field(None, description="Only those of the job with this id.")
    key: Name | None = Field(None, description="Only those of the key with this name.")


class MergeRequest(Body):
    """Two codes of one product."""

    source: Code = Field(alias="from", description="The SKU that goes. Its code stays as an alias.")
    into: Code = Field(description="The SKU that stays.")


class Merged(Sku):
    """The SKU that another has been merged into."""

    change: str | None = Field(description="The id by which to undo the merge. Null if they were merged already.")
