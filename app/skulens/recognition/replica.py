"""This process's copy of the catalogue, which each search brings up to date."""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import select, true
from sqlalchemy.orm import Session

from skulens.calibration.cascades import cascade_of
from skulens.calibration.service import matcher_of
from skulens.calibration.tables import CalibrationSettingsRow
from skulens.catalogue.appearances import read_appearances
from skulens.catalogue.dates import is_active, next_date, skus_with_dates
from skulens.catalogue.embeddings import read_embeddings
from skulens.catalogue.skus import find_by_barcode
from skulens.catalogue.tables import CatalogueRow, SkuRow, SkuVersionRow
from skulens.core.database import Database, now
from skulens.matching.index.sku_index import Index, Prepared
from skulens.matching.matcher import Matcher
from skulens.matching.references import Floats, Ids, References
from skulens.matching.second_look.gallery import Gallery
from skulens.matching.shortlist import Shortlist
from skulens.recognition.query import Context
from skulens.registry.active import ModelSwitched
from skulens.registry.tables import ActiveModelRow
from skulens.vision import Encoder
from skulens.vision.bundle import Task

_SKUS_AT_A_TIME = 256
_PREPARERS = 2
_CROPS_AT_A_TIME = 8

_CATALOGUE, _ACTIVE, _CALIBRATION = (row.__table__ for row in (CatalogueRow, ActiveModelRow, CalibrationSettingsRow))
_VERSIONS = select(
    _CATALOGUE.c.version, *_ACTIVE.c["model", "switches"], *_CALIBRATION.c["fits", "precision"]
).select_from(_CATALOGUE.join(_ACTIVE, _ACTIVE.c.task == Task.EMBEDDING).join(_CALIBRATION, true()))


class Versions(NamedTuple):
    """What a lookup reads of the catalogue, the registry and the calibration, to see whether its copy is current."""

    version: int
    model: str
    switches: int
    fits: int
    precision: float


def read_versions(source: Database | Session) -> Versions:
    """Read the versions in one query, without the ORM's costs, as every lookup does."""
    row = source.first(_VERSIONS) if isinstance(source, Database) else source.connection().execute(_VERSIONS).first()
    assert row
    return Versions(*row)


class DraftSource(NamedTuple):
    """What a replica has in place of the active model's matcher and embeddings, if it is the draft encoder's."""

    matcher: Matcher
    read: Callable[[Session, Collection[int], datetime], tuple[Ids, References]]  # for some SKUs, at a time


class Replica:
    """An index of the active SKUs, with one model's embeddings and one fit of its matcher. Threads may share it.

    Once another model has been activated it raises `ModelSwitched`, as its own model's embeddings may then have gaps.
    """

    def __init__(
        self, db: Database, *, model: str, dimension: int, switches: int = 0, draft: DraftSource | None = None
    ) -> None:
        self.model = model
        self.switches = switches
        with db.read() as session:
            self.fits = read_versions(session).fits
            self.matcher = draft.matcher if draft else matcher_of(session, model)
            self.cascade = None if draft else cascade_of(session, model)
        self._draft = draft
        self._db = db
        reranker = self.matcher.reranker
        self._gallery = Gallery(partial(read_appearances, db), reranker.metric) if reranker else None
        self._index = Index(dimension, self.matcher.ranker)
        self._names: dict[int, tuple[str, str]] = {}  # each SKU's code and name
        self._version = 0
        self._time = self._caught_up_at = now()  # the first is when dates are taken to be
        self._next_date: datetime | None = None
        self._turns = ThreadPoolExecutor(1, thread_name_prefix="index")  # unlike a lock, it serves in order

    @property
    def size(self) -> int:
        """The number of references."""
        return self._index.size

    def context(self, encoder: Encoder | None, precision: float) -> Context:
        """Return the context in which the pipeline runs against this copy."""
        return Context(
            model=self.model,
            search=self.search,
            matcher=self.matcher,
            gallery=self._gallery,
            barcodes=partial(find_by_barcode, self._db),
            encoder=encoder,
            precision=precision,
        )

    def search(self, vectors: Floats, k: int, among: Ids | None = None) -> list[Shortlist]:
        """Return a shortlist with names for each embedding, seeing every write that was acknowledged before the call.

        A long search goes a few crops at a time, so that others get their turns.
        """
        batches = (vectors[start : start + _CROPS_AT_A_TIME] for start in range(0, len(vectors), _CROPS_AT_A_TIME))
        return [found for batch in batches for found in self._turns.submit(self._search, batch, k, among).result()]

    def refresh(self) -> None:
        """Take in the writes that the index has missed, and the dates that have passed."""

        def catch_up() -> None:
            with self._db.read() as session:
                self._catch_up(session)

        self._turns.submit(catch_up).result()

    def _search(self, vectors: Floats, k: int, among: Ids | None) -> list[Shortlist]:
        with self._db.read() as session:
            self._catch_up(session)
            found = self._index.search(vectors, k, among, lambda skus: self._read(session, skus)[1])
        # The names are taken now, because the next turn may delete or rename a SKU.
        return [
            each._replace(names={sku: self._names[sku] for sku, *_ in (*each.candidates, *each.rivals)})
            for each in found
        ]

    def _catch_up(self, session: Session) -> None:
        state = read_versions(session)
        if (state.model, state.switches) != (self.model, self.switches):
            raise ModelSwitched
        if state.version == self._version and (self._next_date is None or now() < self._next_date):
            return
        self._time = now()
        changed = session.scalars(select(SkuVersionRow.sku_id).where(SkuVersionRow.version > self._version)).all()
        self._reload(session, sorted({*changed, *skus_with_dates(session, self._caught_up_at, self._time)}))
        # These come last, so that if reading fails halfway, the next search reloads the same SKUs.
        self._next_date, self._version, self._caught_up_at = next_date(session, self._time), state.version, self._time

    def _read(self, session: Session, skus: Collection[int]) -> tuple[Ids, References]:
        if self._draft:
            return self._draft.read(session, skus, self._time)
        return read_embeddings(session, self.model, skus=skus, at=self._time)

    def _reload(self, session: Session, changed: Sequence[int]) -> None:
        """Read SKUs again. While some are read, other threads prepare those before them for the index."""
        pending = deque[tuple[Sequence[int], Future[Prepared | None]]]()
        with ThreadPoolExecutor(_PREPARERS, thread_name_prefix="preparing") as preparers:
            for start in range(0, len(changed), _SKUS_AT_A_TIME):
                skus = changed[start : start + _SKUS_AT_A_TIME]
                pending.append((skus, preparers.submit(self._index.prepare, *self._read(session, skus))))
                while len(pending) > (_PREPARERS if start + _SKUS_AT_A_TIME < len(changed) else 0):
                    self._update(session, *pending.popleft())

    def _update(self, session: Session, skus: Sequence[int], prepared: Future[Prepared | None]) -> None:
        named = select(SkuRow.id, SkuRow.code, SkuRow.name).where(SkuRow.id.in_(skus), is_active(self._time))
        names = {sku: (code, name) for sku, code, name in session.connection().execute(named)}
        self._index.update(skus, prepared.result())
        for sku in skus:
            self._names.pop(sku, None)
        self._names |= names
