"""This process's copy of the catalogue as the draft encoder sees it, with the references that no fit has seen yet."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy.orm import Session

from skulens.catalogue.embeddings import read_embeddings
from skulens.core.database import Database
from skulens.matching.references import Floats, Ids, References
from skulens.recognition.query import Context, Draft
from skulens.recognition.replica import DraftSource, Replica
from skulens.storage import FileStore, picture_name
from skulens.vision import Encoder, ImageError, read_crop

MAX_LATE = 1_000  # references that a process embeds by itself, which takes some seconds


class DraftUnusable(Exception):
    """The sign that the draft encoder cannot know every reference, so that scans must do without it."""


class DraftReplica:
    """The replica of the draft encoder that belongs to the fit of an `active` replica. Threads may share it.

    Only a fit stores the draft's embeddings, so no upload waits for a second encoder. A reference that came later is
    embedded when a scan first needs it, and that is kept in memory until the next fit.
    """

    def __init__(self, db: Database, files: FileStore, active: Replica, encoder: Encoder) -> None:
        assert active.cascade
        self.active = active
        self._model, self._cascade = active.cascade
        self._files, self._encoder = files, encoder
        self._late: dict[str, Floats] = {}  # by the picture's SHA-256
        source, dimension = DraftSource(self._cascade.matcher, self._read), encoder.bundle.dimension
        self._replica = Replica(db, model=active.model, dimension=dimension, switches=active.switches, draft=source)

    def added_to(self, context: Context) -> Context:
        """Return the active replica's context with this draft, brought up to date.

        This and any search may raise `DraftUnusable`.
        """
        self._replica.refresh()
        # Both fits have the same metric for colours, so one gallery serves both.
        own = replace(
            self._replica.context(self._encoder, context.precision), model=self._model, gallery=context.gallery
        )
        return replace(context, draft=Draft(own, self._cascade))

    def _read(self, session: Session, skus: Collection[int], at: datetime) -> tuple[Ids, References]:
        return read_embeddings(session, self._model, skus=skus, at=at, fill=self._embed)

    def _embed(self, pictures: Sequence[str]) -> list[Floats]:
        new, size = list(set(pictures) - self._late.keys()), self._encoder.bundle.input_size
        if len(self._late) + len(new) > MAX_LATE:
            raise DraftUnusable(f"More than {MAX_LATE:,} references have been added since the last calibration.")
        try:
            vectors = self._encoder.embed(read_crop(self._files.read(picture_name(each)), size) for each in new)
        except (FileNotFoundError, ImageError) as error:
            raise DraftUnusable("A new reference's picture is lost. `skulens doctor --deep` names it.") from error
        self._late.update(zip(new, vectors, strict=True))
        return [self._late[each] for each in pictures]
