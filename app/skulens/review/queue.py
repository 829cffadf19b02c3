"""Listing, grouping and dismissing the crops that wait for review."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session, undefer

from skulens.catalogue.skus import find_sku
from skulens.catalogue.tables import VECTOR_TYPE
from skulens.core import limits
from skulens.core.database import Database
from skulens.core.paging import Page, paginate
from skulens.core.problems import NotFound
from skulens.lookup.service import matches_of
from skulens.matching.clusters import cluster
from skulens.matching.matcher import Matcher, Status
from skulens.matching.references import Floats
from skulens.matching.second_look.appearance import describe
from skulens.matching.second_look.gallery import Probe
from skulens.recognition.live import Live
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Context, Query
from skulens.review.retention import CROP_IDS, IS_PROPOSAL, is_waiting, read_choices, unexpired
from skulens.review.schemas import CropQuery, Group, KeptCrop, Proposal
from skulens.review.tables import CropRow
from skulens.vision import read_crop

_MATCHES = 5  # shown for each crop and group


def list_crops(db: Database, live: Live, *, paging: CropQuery) -> Page[KeptCrop]:
    """Return one page of the waiting crops, oldest first, with their matches in the catalogue as it is now."""
    with db.read() as session:
        lifetime = timedelta(days=read_choices(session).days)
        query = select(CropRow).where(is_waiting(session)).options(undefer(CropRow.image))
        if paging.proposed:
            query = query.where(IS_PROPOSAL)
        page: Page[Any] = paginate(session, query, paging, by=CropRow.id, show=lambda row: row)
        proposals = {row: _proposal(session, row) for row in page.items}
    _, queries = _recognise(live, page.items, with_pictures=True)
    items = []
    for row in page.items:
        matches = matches_of(queries[row], _MATCHES) if row in queries else []
        derived = {"expires_at": (row.resolved_at or row.created_at) + lifetime, "proposal": proposals[row]}
        items.append(KeptCrop.from_row(row, id=CROP_IDS.show(row.id), matches=matches, **derived))
    return Page(items=items, next=page.next)


def list_groups(db: Database, live: Live) -> Page[Group]:
    """Return the groups of look-alike crops that may each show one unregistered product.

    Ambiguous crops take part too, as an unregistered product is often answered so. A group must hold an unknown crop.
    """
    with db.read() as session:
        rows = session.scalars(select(CropRow).where(is_waiting(session)).order_by(CropRow.id)).all()
    matcher, queries = _recognise(live, rows)
    rows = [row for row in queries if queries[row].verdict.status != Status.MATCH]
    vectors = _vectors(rows)
    groups = []
    for group in cluster(matcher, vectors):
        if any(queries[rows[i]].verdict.status == Status.UNKNOWN for i in group):
            typical_first = group[np.argsort(-vectors[group] @ vectors[group].sum(axis=0))]
            ranked = [rows[i] for i in typical_first[: limits.IMAGES]]
            matches = matches_of(queries[ranked[0]], _MATCHES)
            groups.append(Group(crops=[CROP_IDS.show(row.id) for row in ranked], matches=matches))
    return Page(items=groups, next=None)


def read_crops(db: Database, ids: Sequence[str], *, or_resolved: bool = False) -> list[CropRow]:
    """Return waiting crops with their pictures, each once. If any is gone, raise `NotFound` with all such."""
    numbers = {CROP_IDS.parse(each): each for each in ids}
    with db.read() as session:
        is_wanted = unexpired(session) if or_resolved else is_waiting(session)
        query = select(CropRow).where(CropRow.id.in_(numbers), is_wanted).options(undefer(CropRow.image))
        rows = {row.id: row for row in session.scalars(query)}
    if missing := numbers.keys() - rows.keys():
        gone = CROP_IDS.not_found(numbers[min(missing)])
        raise NotFound(gone.code, gone.detail, crops=[numbers[number][:40] for number in sorted(missing)])
    return [rows[number] for number in numbers]


def dismiss(db: Database, ids: Sequence[str]) -> None:
    """Delete waiting crops. One that is gone already is no error."""
    with db.write() as session:
        session.execute(delete(CropRow).where(CropRow.id.in_([CROP_IDS.parse(each) for each in ids])))


def _proposal(session: Session, row: CropRow) -> Proposal | None:
    if row.proposed_sku is None:
        return None
    sku = find_sku(session, row.proposed_sku)
    code, name = (sku.code, sku.name) if sku else (row.proposed_sku, row.proposed_name)
    return Proposal(sku=code, name=name, is_new=sku is None, key=row.proposed_by)


def _recognise(
    live: Live, rows: Sequence[CropRow], *, with_pictures: bool = False
) -> tuple[Matcher, dict[CropRow, Query]]:
    """Look up the crops that the active model has embedded. The next calibration embeds the rest.

    Only `with_pictures` do they get a second look, which would take too long for the whole queue.
    """

    def work(model: str, context: Context) -> tuple[Matcher, dict[CropRow, Query]]:
        usable = [row for row in rows if row.model == model]
        queries = {row: Query(embedding=vector) for row, vector in zip(usable, _vectors(usable), strict=True)}
        if with_pictures and context.gallery and context.encoder:
            for row, query in queries.items():
                query.probe = Probe(describe(read_crop(row.image, context.encoder.bundle.input_size)))
        recognise(list(queries.values()), context)
        return context.matcher, queries

    return live.run(work)


def _vectors(rows: Sequence[CropRow]) -> Floats:
    return np.array([np.frombuffer(row.vector, VECTOR_TYPE) for row in rows])
