"""The headers `If-Match` and `If-None-Match` of a write, by which two editors do not overwrite each other."""

from typing import Annotated, NamedTuple

from fastapi import Depends, Header

from skulens.core.problems import Outdated
from skulens.web.declarations import raises

_IF_MATCH = Header(alias="If-Match", max_length=2_000, description="An `ETag`: write only if it is still that one.")
_IF_NONE_MATCH = Header(alias="If-None-Match", max_length=2_000, description="`*`: write only if it does not exist.")


class Preconditions(NamedTuple):
    """What a request says of the state that it expects."""

    if_match: str | None = None
    if_none_match: str | None = None

    @property
    def are_given(self) -> bool:
        """Whether there is anything to check."""
        return self != (None, None)

    def check(self, etag: str | None, subject: str) -> None:
        """Raise `Outdated` unless they hold for `subject`, which has this ETag, or with None does not exist."""
        if self.if_match is not None and not names_etag(self.if_match, etag):
            verb = "changed" if etag else "deleted or renamed"
            raise Outdated("changed_since", f"Someone has {verb} {subject} since you read it, so nothing was written.")
        if self.if_none_match is not None and names_etag(self.if_none_match, etag):
            raise Outdated("exists_already", f"Nothing was written, as {subject} exists already.")


def names_etag(header: str, etag: str | None) -> bool:
    """Return whether a header lists an ETag. A weak one counts, as a proxy that compresses an answer weakens it."""
    listed = {each.strip().removeprefix("W/").strip('"') for each in header.split(",")}
    return etag is not None and not listed.isdisjoint({"*", etag.strip('"')})


@raises("412 changed_since", "412 exists_already")
async def _read(
    if_match: Annotated[str | None, _IF_MATCH] = None, if_none_match: Annotated[str | None, _IF_NONE_MATCH] = None
) -> Preconditions:
    return Preconditions(if_match, if_none_match)


OnlyIf = Annotated[Preconditions, Depends(_read)]
