"""This process's copy of the catalogue, brought up to date by each search."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.calibration.service import matcher_of
from skulens.catalogue.embeddings import read_embedded
from skulens.catalogue.skus import REFERENCE_IDS
from skulens.catalogue.state import Switched, glance_at_state
from skulens.catalogue.tables import ChangeRow, SkuRow
from skulens.core.database import Database
from skulens.lookup.schemas import Match
from skulens.matching.confidence import RIVALS
from skulens.matching.index.sku_index import Index, Prepared
from skulens.matching.matcher import Found, Status
from skulens.matching.ranker import as_score
from skulens.matching.references import Floats, Ids

_SKUS_AT_A_TIME = 256
_PREPARERS = 2
_CROPS_AT_A_TIME = 8


class Judged(NamedTuple):
    status: Status
    matches: list[Match]


class Replica:
    """The active SKUs, with one model's embeddings and one fit of its matcher. Threads may share it.

    It raises `Switched` once the catalogue's count of switches is another: its model's embeddings may then have gaps.
    """

    def __init__(self, db: Database, *, model: str, dimension: int, switches: int = 0) -> None:
        self.model = model
        self.switches = switches
        with db.read() as session:
            self.fits = glance_at_state(session).fits
            self.matcher = matcher_of(session, model)
        self._db = db
        self._index = Index(dimension, self.matcher.ranker)
        self._skus: dict[int, tuple[str, str]] = {}  # code and name
        self._version = 0
        self._turns = ThreadPoolExecutor(1, thread_name_prefix="index")  # unlike a lock, it serves in order

    @property
    def size(self) -> int:
        """In references."""
        return self._index.size

    def search(self, vectors: Floats, k: int, among: Ids | None = None) -> list[Judged]:
        """Over every write that was acknowledged before the call. A long search lets others take turns."""

        def some(start: int) -> list[Judged]:
            with self._db.read() as session:
                precision = self._catch_up(session)
                found = self._index.search(
                    vectors[start : start + _CROPS_AT_A_TIME],
                    max(k, RIVALS),
                    among,
                    lambda skus: read_embedded(session, self.model, skus=skus).references,
                )
            return [self._judge(each, k, precision) for each in found]

        starts = range(0, len(vectors), _CROPS_AT_A_TIME)
        return [judged for start in starts for judged in self._turns.submit(some, start).result()]

    def refresh(self) -> None:
        def catch_up() -> None:
            with self._db.read() as session:
                self._catch_up(session)

        self._turns.submit(catch_up).result()

    def _judge(self, found: Found, k: int, precision: float) -> Judged:
        status, confidences = self.matcher.judge(found, precision)
        matches = [
            Match(
                sku=self._skus[sku][0],
                name=self._skus[sku][1],
                score=round(as_score(strength), 4),
                confidence=round(confidence, 4),
                reference=REFERENCE_IDS.show(reference),
            )
            for (sku, strength, reference), confidence in zip(found.candidates[:k], confidences, strict=False)
        ]
        return Judged(status, matches)

    def _catch_up(self, session: Session) -> float:
        """Returns the precision that matches must have."""
        state = glance_at_state(session)
        if (state.model, state.switches) != (self.model, self.switches):
            raise Switched
        if state.version != self._version:
            self._reload(
                session, session.scalars(select(ChangeRow.sku_id).where(ChangeRow.version > self._version)).all()
            )
        self._version = state.version  # last: if reading fails halfway, the next search reloads the same SKUs
        return state.precision

    def _reload(self, session: Session, changed: Sequence[int]) -> None:
        """While some SKUs are read, other threads prepare those before."""
        pending = deque[tuple[Sequence[int], Future[Prepared | None]]]()
        with ThreadPoolExecutor(_PREPARERS, thread_name_prefix="preparing") as preparers:
            for start in range(0, len(changed), _SKUS_AT_A_TIME):
                some = changed[start : start + _SKUS_AT_A_TIME]
                pending.append(
                    (some, preparers.submit(self._index.prepare, *read_embedded(session, self.model, skus=some)))
                )
                while len(pending) > (_PREPARERS if start + _SKUS_AT_A_TIME < len(changed) else 0):
                    self._take_in(session, *pending.popleft())

    def _take_in(self, session: Session, skus: Sequence[int], prepared: Future[Prepared | None]) -> None:
        named = select(SkuRow.id, SkuRow.code, SkuRow.name).where(SkuRow.id.in_(skus), SkuRow.active)
        names = {sku: (code, name) for sku, code, name in session.connection().execute(named)}
        self._index.update(skus, prepared.result())
        for sku in skus:
            self._skus.pop(sku, None)
        self._skus |= names
