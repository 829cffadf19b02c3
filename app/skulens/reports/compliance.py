"""Compliance with planograms, store by store."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from sqlalchemy.orm import Session

from skulens.reports.products import Products
from skulens.reports.schemas import ReportQuery, StoreCompliance
from skulens.reports.selection import Selection, Visit, Visits
from skulens.reports.table import Table
from skulens.scans.compliance import score_of

_TOTALS = ("ok", "empty", "wrong", "unsure", "not_visible", "extra")


def build(_session: Session, selection: Selection, products: Products, _query: ReportQuery) -> Table[StoreCompliance]:
    """Return a row for each store, the worst first. A filter on products chooses whole shelves."""

    def planned(visits: Visits) -> list[Visit]:
        return [visits.all[i] for i in products.shelves_in(visits) if visits.all[i].planogram]

    rows = []
    for _, shelves in groupby(planned(selection.newest), lambda visit: visit.store_key):
        own = sorted(shelves, key=lambda visit: _rank(_totals([visit])["score"]))
        rows.append(StoreCompliance(store=own[0].store, scan=own[0].scan, **_totals(own)))
    rows.sort(key=lambda row: _rank(row.score))
    series = selection.series({None: "Compliance"}, lambda own: [_totals(planned(own))["score"]])
    return Table(len(rows), rows.__getitem__, _totals(planned(selection.newest)), series)


def _totals(visits: Sequence[Visit]) -> dict[str, Any]:
    sums = {name: sum(getattr(visit, name) for visit in visits) for name in _TOTALS}
    return {"score": score_of(sums["ok"], sums["empty"] + sums["wrong"]), "shelves": len(visits), **sums}


def _rank(score: float | None) -> float:
    return 2 if score is None else score
