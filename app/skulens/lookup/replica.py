"""This process's copy of the catalogue, brought up to date by each search."""

import threading
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.state import Switched, read_state
from skulens.catalogue.tables import VECTOR_TYPE, ChangeRow, EmbeddingRow, ReferenceRow, SkuRow
from skulens.database import Database
from skulens.matching.index import Index
from skulens.matching.ranking import Vector

_SKUS_AT_A_TIME = 2_000


class Hit(NamedTuple):
    code: str
    name: str
    score: float
    reference: int


class Found(NamedTuple):
    hits: list[Hit]
    outsider: float | None  # the score of the closest SKU of all, if the search left that one out


class Replica:
    """The active SKUs, with one model's embeddings and no other's. Threads may share it.

    It raises `Switched` once the catalogue's count of switches is another: its model's embeddings may then have gaps.
    """

    def __init__(self, db: Database, *, model: str, dimension: int, switches: int = 0) -> None:
        self.model = model
        self.switches = switches
        self._db = db
        self._index = Index(dimension)
        self._skus: dict[int, tuple[str, str]] = {}  # code and name
        self._version = 0
        self._lock = threading.Lock()

    def search(self, queries: NDArray[np.float32], k: int, among: Collection[int] | None = None) -> list[Found]:
        """As `Index.search`, over every write that was acknowledged before the call."""
        with self._lock:
            self._catch_up()
            inside = self._index.search(queries, k, among)
            anywhere = inside if among is None else self._index.search(queries, 1)
            return [
                Found(
                    [Hit(*self._skus[sku], score, reference) for sku, score, reference in candidates],
                    closest[0].score if closest[:1] != candidates[:1] else None,
                )
                for candidates, closest in zip(inside, anywhere, strict=True)
            ]

    def refresh(self) -> None:
        with self._lock:
            self._catch_up()

    def _catch_up(self) -> None:
        with self._db.read() as session:
            state = read_state(session)
            if (state.model, state.switches) != (self.model, self.switches):
                raise Switched
            version = state.version
            if version == self._version:
                return
            changed = session.scalars(select(ChangeRow.sku_id).where(ChangeRow.version > self._version)).all()
            for start in range(0, len(changed), _SKUS_AT_A_TIME):
                self._reload(session, changed[start : start + _SKUS_AT_A_TIME])
        self._version = version  # last: if reading fails halfway, the next search reloads the same SKUs

    def _reload(self, session: Session, sku_ids: Collection[int]) -> None:
        active = SkuRow.id.in_(sku_ids) & SkuRow.active
        skus = session.execute(select(SkuRow.id, SkuRow.code, SkuRow.name).where(active)).all()
        embeddings = session.execute(
            select(SkuRow.id, ReferenceRow.id, EmbeddingRow.vector)
            .join_from(SkuRow, ReferenceRow)
            .join(EmbeddingRow)
            .where(active, EmbeddingRow.model == self.model)
        )
        references: dict[int, dict[int, Vector]] = {sku_id: {} for sku_id in sku_ids}
        for sku_id, reference_id, vector in embeddings:
            references[sku_id][reference_id] = np.frombuffer(vector, VECTOR_TYPE)
        self._index.update(references)
        for sku_id in sku_ids:
            self._skus.pop(sku_id, None)
        self._skus |= {sku_id: (code, name) for sku_id, code, name in skus}
