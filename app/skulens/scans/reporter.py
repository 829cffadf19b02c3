"""What an attempt tells of a running scan: that it lives, how far it has got, and the boxes and names so far."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from sqlalchemy.exc import SQLAlchemyError

from skulens.jobs.claims import ClaimLost
from skulens.recognition.query import Query
from skulens.scans.claims import ScanClaim
from skulens.scans.tables import Box

_RENEW_SECONDS = 0.5


class Stopped(Exception):
    """The sign that the process is shutting down, so that the scan is left to another."""


class Reporter:
    """A context manager whose thread renews a claim, and stores what it was last told. No report waits for a write."""

    def __init__(self, claim: ScanClaim, stopping: threading.Event) -> None:
        self._claim, self._stopping = claim, stopping
        self._progress = 0.0, "Starting"
        self._found: list[list[dict[str, Any]]] = []  # by photo, as `FoundBox`es. Each change makes a new list
        self._woken, self._done, self._lost = threading.Event(), False, False
        self._thread = threading.Thread(target=self._renew, name="lease")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done = True
        self._woken.set()
        self._thread.join()

    def report(self, fraction: float, message: str) -> None:
        """Note the progress. Raise `ClaimLost` or `Stopped` if the attempt should end."""
        if self._lost:
            raise ClaimLost
        if self._stopping.is_set():
            raise Stopped
        self._progress = fraction, message

    def show_boxes(self, boxes: Sequence[Sequence[Box]]) -> None:
        """Show the boxes of each photo at once, with no names."""
        self._found = [
            [{"photo": photo, "box": box, "sku": None, "name": None} for box in own] for photo, own in enumerate(boxes)
        ]
        self._woken.set()

    def show_names(self, photo: int, queries: Sequence[Query]) -> None:
        """Give each box of a photo its query's best guess so far."""
        named = [each | _guess(query) for each, query in zip(self._found[photo], queries, strict=True)]
        if named != self._found[photo]:
            self._found = [named if number == photo else own for number, own in enumerate(self._found)]

    def _renew(self) -> None:
        stored = self._found
        while not self._lost:
            self._woken.wait(_RENEW_SECONDS)
            self._woken.clear()
            if self._done:
                return
            found = self._found
            preview = None if found is stored else [each for own in found for each in own]
            try:
                with suppress(SQLAlchemyError):  # the database may be back before the lease ends
                    self._claim.renew(*self._progress, preview)
                    stored = found
            except ClaimLost:
                self._lost = True


def _guess(query: Query) -> dict[str, str | None]:
    """Return the code and the name of a query's first SKU, unless "none of them" is likelier or it has none yet."""
    rivals = query.shortlist.rivals
    is_named = rivals and query.probabilities[0] >= query.probabilities[-1]
    code, name = query.shortlist.names[rivals[0].sku] if is_named else (None, None)
    return {"sku": code, "name": name}
