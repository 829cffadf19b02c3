"""Working through the kept crops."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import undefer

from skulens.catalogue.state import Switched, read_state
from skulens.catalogue.tables import VECTOR_TYPE
from skulens.core import limits
from skulens.core.database import Database
from skulens.core.paging import Page, Paging, paginate
from skulens.matching.clusters import look_alikes
from skulens.matching.matcher import Status
from skulens.matching.references import Floats
from skulens.recognition.live import Live
from skulens.recognition.replica import Judged, Replica
from skulens.review.retention import CROP_IDS, unexpired
from skulens.review.schemas import Group, KeptCrop
from skulens.review.tables import CropRow

_MATCHES = 5


def list_crops(db: Database, live: Live, *, paging: Paging) -> Page[KeptCrop]:
    with db.read() as session:
        kept = timedelta(days=read_state(session).review_days)
        page: Page[Any] = paginate(
            session, select(CropRow).where(unexpired(session)), paging, by=CropRow.id, show=lambda row: row
        )
    rows = page.items
    _, judged = _judge(live, rows)
    items = [
        KeptCrop(
            id=CROP_IDS.show(row.id),
            filename=row.filename,
            status=Status(row.status),
            matches=judged[row].matches if row in judged else [],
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
    replica, judged = _judge(live, rows)
    rows = [row for row in judged if judged[row].status != Status.MATCH]
    vectors, groups = _vectors(rows), []
    for group in look_alikes(replica.matcher, vectors):
        if any(judged[rows[i]].status == Status.UNKNOWN for i in group):
            ranked = [rows[i] for i in group[np.argsort(-vectors[group] @ vectors[group].sum(axis=0))][: limits.IMAGES]]
            groups.append(Group(crops=[CROP_IDS.show(row.id) for row in ranked], matches=judged[ranked[0]].matches))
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


def _judge(live: Live, rows: Sequence[CropRow]) -> tuple[Replica, dict[CropRow, Judged]]:
    """Those that the active model has embedded. The next calibration embeds the rest."""
    while True:
        with suppress(Switched):
            replica = live.current().replica
            usable = [row for row in rows if row.model == replica.model]
            return replica, dict(zip(usable, replica.search(_vectors(usable), _MATCHES), strict=True))


def _vectors(rows: Sequence[CropRow]) -> Floats:
    return np.array([np.frombuffer(row.vector, VECTOR_TYPE) for row in rows])
