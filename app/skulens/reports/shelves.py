"""The shelves behind a report, by which each figure leads to its photos."""

import numpy as np
from sqlalchemy.orm import Session

from skulens.reports.products import Products
from skulens.reports.schemas import ReportQuery, ShelfFigures
from skulens.reports.selection import Selection
from skulens.reports.table import Table, share_of
from skulens.scans.compliance import score_of
from skulens.scans.tables import Availability


def build(_session: Session, selection: Selection, products: Products, _query: ReportQuery) -> Table[ShelfFigures]:
    """Return a row for each shelf that has or expects a product which the query asks for, by store and shelf."""
    visits = selection.newest
    counts, is_wanted, order = visits.counts, products.wanted_in(visits), products.shelves_in(visits)
    columns = (
        counts["facings"],
        counts["sure_facings"],
        counts["availability"] == Availability.MISSING,
        counts["misplaced"],
    )
    facings, sure, missing, misplaced = (np.bincount(visits.of_count, each * is_wanted).tolist() for each in columns)
    whole = np.bincount(visits.of_count, counts["facings"])

    def row(i: int) -> ShelfFigures:
        visit = visits.all[i]
        return ShelfFigures(
            store=visit.store,
            shelf=visit.shelf,
            scan=visit.scan,
            taken_at=visit.taken_at,
            facings=facings[i],
            sure=sure[i],
            share=share_of(facings[i], whole[i]),
            missing=missing[i],
            misplaced=misplaced[i],
            planogram=visit.planogram,
            score=score_of(visit.ok, visit.empty + visit.wrong),
        )

    series = selection.series({None: "Shelves scanned"}, lambda own: [len(products.shelves_in(own))])
    return Table(len(order), lambda page: list(map(row, order[page])), {"facings": int(sum(facings))}, series)
