"""This process's copy of the catalogue, brought up to date by each search."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.calibration.service import matcher_of
from skulens.catalogue.embedded import read_embedded
from skulens.catalogue.skus import REFERENCE_IDS
from skulens.catalogue.state import Switched, read_state
from skulens.catalogue.tables import ChangeRow, SkuRow
from skulens.database import Database
from skulens.lookup.schemas import Match
from skulens.matching.confidence import RIVALS
from skulens.matching.index import Index
from skulens.matching.matcher import Found, Status
from skulens.matching.ranking import as_score
from skulens.matching.references import Floats, Ids

_SKUS_AT_A_TIME = 200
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
            self.fits = read_state(session).fits
            self.matcher = matcher_of(session, model)
        self._db = db
        self._index = Index(dimension, self.matcher.ranker)
        self._skus: dict[int, tuple[str, str]] = {}  # code and name
        self._version = 0
        self._precision = 1.0  # that matches must have
        self._turns = ThreadPoolExecutor(1, thread_name_prefix="index")  # unlike a lock, it serves in order

    @property
    def size(self) -> int:
        """In references."""
        return self._index.size

    def search(self, vectors: Floats, k: int, among: Ids | None = None) -> list[Judged]:
        """Over every write that was acknowledged before the call. A long search lets others take turns."""

        def some(start: int) -> list[Judged]:
            if not start:
                self._catch_up()
            found = self._index.search(vectors[start : start + _CROPS_AT_A_TIME], max(k, RIVALS), among)
            return [self._judge(each, k) for each in found]

        starts = range(0, len(vectors), _CROPS_AT_A_TIME)
        return [judged for start in starts for judged in self._turns.submit(some, start).result()]

    def refresh(self) -> None:
        self._turns.submit(self._catch_up).result()

    def _judge(self, found: Found, k: int) -> Judged:
        status, confidences = self.matcher.judge(found, self._precision)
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

    def _catch_up(self) -> None:
        with self._db.read() as session:
            state = read_state(session)
            if (state.model, state.switches) != (self.model, self.switches):
                raise Switched
            if state.version != self._version:
                changed = session.scalars(select(ChangeRow.sku_id).where(ChangeRow.version > self._version)).all()
                for start in range(0, len(changed), _SKUS_AT_A_TIME):
                    self._reload(session, changed[start : start + _SKUS_AT_A_TIME])
            self._version = state.version  # last: if reading fails halfway, the next search reloads the same SKUs
            self._precision = state.precision

    def _reload(self, session: Session, sku_ids: Collection[int]) -> None:
        named = select(SkuRow.id, SkuRow.code, SkuRow.name).where(SkuRow.id.in_(sku_ids), SkuRow.active)
        skus = session.connection().execute(named).all()
        self._index.update(sku_ids, *read_embedded(session, self.model, skus=sku_ids))
        for sku_id in sku_ids:
            self._skus.pop(sku_id, None)
        self._skus |= {sku_id: (code, name) for sku_id, code, name in skus}
