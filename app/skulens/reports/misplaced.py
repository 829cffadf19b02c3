"""Misplaced products, shelf by shelf."""

import numpy as np
from sqlalchemy.orm import Session

from skulens.reports.products import Products
from skulens.reports.schemas import Misplaced, ReportQuery
from skulens.reports.selection import Selection, Visits
from skulens.reports.table import Table, share_of


def build(_session: Session, selection: Selection, products: Products, _query: ReportQuery) -> Table[Misplaced]:
    """Return a row for each shelf and misplaced SKU, with the most sure facings first."""
    visits = selection.newest
    counts, product_of = visits.counts, products.of(visits)
    found = np.flatnonzero(products.wanted_in(visits) & (counts["misplaced"] > 0))
    order = found[np.lexsort([-counts[name][found].astype(np.int64) for name in ("misplaced", "sure_misplaced")])]

    def row(i: int) -> Misplaced:
        visit = visits.all[visits.of_count[i]]
        where = {"store": visit.store, "shelf": visit.shelf, "scan": visit.scan, "taken_at": visit.taken_at}
        facings = {"facings": int(counts["misplaced"][i]), "sure": int(counts["sure_misplaced"][i])}
        return Misplaced(**(where | facings | products.fields(product_of[i])))

    def share(own: Visits) -> float:
        wanted = own.counts[products.wanted_in(own)]
        return share_of(wanted["misplaced"].sum(), wanted["facings"].sum())

    figures: dict[str, int | float | None] = {
        "facings": int(counts["misplaced"][found].sum()),
        "sure": int(counts["sure_misplaced"][found].sum()),
        "share": share(visits),
    }
    series = selection.series({None: "Misplaced facings"}, lambda own: [share(own)])
    return Table(len(order), lambda page: list(map(row, order[page].tolist())), figures, series)
