"""Working through the kept crops."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import undefer

from skulens.catalogue.tables import VECTOR_TYPE
from skulens.core import limits
from skulens.core.database import Database
from skulens.core.paging import Page, Paging, paginate
from skulens.lookup.service import matches_of
from skulens.matching.clusters import cluster
from skulens.matching.matcher import Matcher, Status
from skulens.matching.references import Floats
from skulens.recognition.live import Live
from skulens.recognition.pipeline import recognise_embeddings
from skulens.recognition.query import Context, Query
from skulens.review.retention import CROP_IDS, read_choices, unexpired
from skulens.review.schemas import Group, KeptCrop
from skulens.review.tables import CropRow

_MATCHES = 5


def list_crops(db: Database, live: Live, *, paging: Paging) -> Page[KeptCrop]:
    with db.read() as session:
        kept = timedelta(days=read_choices(session).days)
        page: Page[Any] = paginate(
            session, select(CropRow).where(unexpired(session)), paging, by=CropRow.id, show=lambda row: row
        )
    rows = page.items
    _, judged = _recognise(live, rows)
    items = [
        KeptCrop(
            id=CROP_IDS.show(row.id),
            filename=row.filename,
            status=Status(row.status),
            matches=matches_of(judged[row], _MATCHES) if row in judged else [],
            created_at=row.created_at,
            expires_at=row.created_at + kept,
        )
        for row in rows
    ]
    return Page(items=items, next=page.next)


def list_groups(db: Database, live: Live) -> Page[Group]:
    """Ambiguous crops take part too, as many a stranger is one. A group must hold a crop that is unknown."""
    with db.read() as session:
        rows = session.scalars(select(CropRow).where(unexpired(session)).order_by(CropRow.id)).all()
    matcher, judged = _recognise(live, rows)
    rows = [row for row in judged if judged[row].verdict.status != Status.MATCH]
    vectors, groups = _vectors(rows), []
    for group in cluster(matcher, vectors):
        if any(judged[rows[i]].verdict.status == Status.UNKNOWN for i in group):
            ranked = [rows[i] for i in group[np.argsort(-vectors[group] @ vectors[group].sum(axis=0))][: limits.IMAGES]]
            matches = matches_of(judged[ranked[0]], _MATCHES)
            groups.append(Group(crops=[CROP_IDS.show(row.id) for row in ranked], matches=matches))
    return Page(items=groups, next=None)


def read_crops(db: Database, ids: Sequence[str]) -> list[CropRow]:
    """With their pictures."""
    numbers = {CROP_IDS.parse(each): each for each in ids}
    with db.read() as session:
        query = select(CropRow).where(CropRow.id.in_(numbers), unexpired(session)).options(undefer(CropRow.image))
        rows = {row.id: row for row in session.scalars(query)}
    if missing := numbers.keys() - rows.keys():
        raise CROP_IDS.not_found(numbers[min(missing)])
    return [rows[number] for number in numbers]


def dismiss(db: Database, ids: Sequence[str]) -> None:
    """One that is gone already is no error."""
    with db.write() as session:
        session.execute(delete(CropRow).where(CropRow.id.in_([CROP_IDS.parse(each) for each in ids])))


def _recognise(live: Live, rows: Sequence[CropRow]) -> tuple[Matcher, dict[CropRow, Query]]:
    """Look up the crops that the active model has embedded. The next calibration embeds the rest."""

    def work(model: str, context: Context) -> tuple[Matcher, dict[CropRow, Query]]:
        usable = [row for row in rows if row.model == model]
        return context.matcher, dict(zip(usable, recognise_embeddings(_vectors(usable), context), strict=True))

    return live.run(work)


def _vectors(rows: Sequence[CropRow]) -> Floats:
    return np.array([np.frombuffer(row.vector, VECTOR_TYPE) for row in rows])
