"""Share of shelf, by SKU or by a label."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from skulens.core.text import name_key
from skulens.reports.products import Products
from skulens.reports.schemas import Share, ShareQuery
from skulens.reports.selection import Selection, Visits
from skulens.reports.table import Table, share_of

_CHARTED = 5  # rows


def build(_session: Session, selection: Selection, products: Products, query: ShareQuery) -> Table[Share]:
    """Return each group's share of all that stands on the shelves. Filters choose rows, and leave that whole alone."""
    values = [each and (each.code if query.by == "sku" else each.label(query.by)) for each in products.all]
    keys = [i if query.by == "sku" else value and name_key(value) for i, value in enumerate(values)]
    first_with = {key: i for i, key in reversed(list(enumerate(keys)))}
    group_of = np.array([first_with[key] for key in keys], np.intp)  # a group goes by its first product's index
    is_unknown = np.array([each is None for each in products.all], bool)
    is_listed = products.is_wanted | (is_unknown & (not products.is_filtered))

    def sums(visits: Visits, field: str) -> NDArray[np.float64]:
        own = products.of(visits)
        return np.bincount(group_of[own], visits.counts[field] * is_listed[own], len(keys)).astype(np.float64)

    def shares(visits: Visits, groups: list[int]) -> list[float]:
        whole = visits.counts[query.measure].sum(dtype=np.float64)
        return [share_of(each, whole) for each in sums(visits, query.measure)[groups]]

    visits = selection.newest
    facings, sure, area, sure_area = (sums(visits, name) for name in ("facings", "sure_facings", "area", "sure_area"))
    whole, measured = int(visits.counts["facings"].sum()), area if query.measure == "area" else facings
    order = sorted(np.flatnonzero(facings).tolist(), key=lambda i: (values[i] is None, -measured[i], values[i]))
    by_size = np.argsort(visits.counts["facings"] * is_listed[products.of(visits)], kind="stable")
    best_scan = dict(
        zip(group_of[products.of(visits)[by_size]].tolist(), visits.of_count[by_size].tolist(), strict=True)
    )

    def row(i: int) -> Share:
        named = {"name": "Unknown products" if is_unknown[i] else values[i] or f"No {query.by}"}
        return Share(
            **(products.fields(i) if query.by == "sku" and not is_unknown[i] else named),
            group=values[i],
            facings=int(facings[i]),
            sure=int(sure[i]),
            share=share_of(facings[i], whole),
            unsure_share=share_of(facings[i] - sure[i], whole),
            area_share=share_of(area[i], whole),
            unsure_area_share=share_of(max(area[i] - sure_area[i], 0), whole),
            scan=visits.all[best_scan[i]].scan,
        )

    charted = list({values[i]: i for i in order if not is_unknown[i]}.values())[:_CHARTED]
    unknown = visits.counts["facings"][is_unknown[products.of(visits)]].sum()
    figures: dict[str, int | float | None] = {
        "facings": whole,
        "share": share_of(facings[~is_unknown].sum(), whole),
        "unsure_share": share_of((facings - sure)[~is_unknown].sum(), whole),
        "unknown_share": share_of(unknown, whole),
    }
    series = selection.series({values[i]: row(i).name for i in charted}, lambda own: shares(own, charted))
    return Table(len(order), lambda page: list(map(row, order[page])), figures, series)
