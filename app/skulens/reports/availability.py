"""Availability: whether each store has each SKU, and since when."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.reports.products import Products
from skulens.reports.schemas import AvailabilityQuery, Stock
from skulens.reports.selection import COUNTED, VISITS, Selection, Visit, Visits
from skulens.reports.table import Table, share_of
from skulens.scans.tables import Availability, SummaryRow


class _Stocks(NamedTuple):
    """The pairs of a store and a SKU that is expected there or surely there. Each field has a value for each."""

    deciding: NDArray[np.intp]  # the index of the count that decides its state
    state: NDArray[np.uint8]
    facings: NDArray[np.int64]
    is_expected: NDArray[np.bool_]


def build(session: Session, selection: Selection, products: Products, query: AvailabilityQuery) -> Table[Stock]:
    """Return a row for each store and SKU, with the missing ones first. One shelf that has a SKU makes it present."""
    visits = selection.newest
    stocks, product_of = _stocks(visits, products), products.of(visits)
    code_rank = np.argsort(np.argsort([each.code if each else "" for each in products.all]))
    order = np.lexsort(
        (code_rank[product_of[stocks.deciding]], _stores(visits)[visits.of_count[stocks.deciding]], stocks.state)
    )
    if query.state:
        order = order[stocks.state[order] == Availability[query.state.upper()]]

    def rows(page: slice) -> list[Stock]:
        chosen, by_store, shown = order[page].tolist(), defaultdict[str, list[int]](list), dict[int, Stock]()
        for i in chosen:
            by_store[visits.all[visits.of_count[stocks.deciding[i]]].store_key].append(i)
        shelves = {store: list(own) for store, own in groupby(visits.all, lambda visit: visit.store_key)}
        for store, own in by_store.items():
            starts = _since(
                session, selection, shelves[store], visits.counts["sku"][stocks.deciding[own]], stocks.state[own]
            )
            for i, (since, or_earlier) in zip(own, starts, strict=True):
                visit = visits.all[visits.of_count[stocks.deciding[i]]]
                where = {"store": visit.store, "shelf": visit.shelf, "scan": visit.scan, "taken_at": visit.taken_at}
                state = {"state": Availability(stocks.state[i]).name.lower(), "facings": int(stocks.facings[i])}
                fields = where | state | products.fields(product_of[stocks.deciding[i]])
                shown[i] = Stock(**fields, since=since, or_earlier=or_earlier)
        return [shown[i] for i in chosen]

    totals = {state.name.lower(): int((stocks.state == state).sum()) for state in Availability}
    series = selection.series({None: "Availability"}, lambda own: [_rate(_stocks(own, products))])
    return Table(len(order), rows, {"availability": _rate(stocks), **totals}, series)


def _stores(visits: Visits) -> NDArray[np.intp]:
    """Return a number for each scan's store. The scans must be in the order of their stores."""
    keys = [visit.store_key for visit in visits.all]
    return np.cumsum([before != key for before, key in zip([None, *keys], keys, strict=False)], dtype=np.intp)


def _stocks(visits: Visits, products: Products) -> _Stocks:
    wanted = np.flatnonzero(products.wanted_in(visits))
    counts = visits.counts[wanted]
    pairs = _stores(visits)[visits.of_count[wanted]] * len(products.all) + products.of(visits)[wanted]
    order = np.argsort((pairs * 4 + counts["availability"]) * 2 + counts["is_expected"], kind="stable")
    is_last = np.diff(pairs[order], append=-1) != 0
    numbers = np.cumsum(is_last) - is_last
    facings, expected = (
        np.bincount(numbers, counts[name][order]).astype(np.int64) for name in ("facings", "is_expected")
    )
    states = counts["availability"][order[is_last]]
    is_listed = (expected > 0) | (states == Availability.PRESENT)
    return _Stocks(wanted[order[is_last]][is_listed], states[is_listed], facings[is_listed], expected[is_listed] > 0)


def _rate(stocks: _Stocks) -> float | None:
    """Return the share that is present, of the expected SKUs of which it can be told."""
    states = stocks.state[stocks.is_expected & (stocks.state != Availability.UNSURE)]
    return share_of((states == Availability.PRESENT).sum(), len(states)) if len(states) else None


def _since(
    session: Session, selection: Selection, shelves: Sequence[Visit], skus: NDArray[np.int64], states: NDArray[np.uint8]
) -> list[tuple[datetime, bool]]:
    """Return since when some SKUs have had their states in one store, and whether it may have been longer.

    Most SKUs are always present, so only the others are followed back beyond the period.
    """
    first, last = (day.toordinal() for day in selection.period)
    own = SummaryRow.store_key == shelves[0].store_key, SummaryRow.shelf_key.in_([each.shelf_key for each in shelves])
    query = VISITS.where(COUNTED, *own).order_by(SummaryRow.sort_key)

    def starts(from_day: int) -> list[tuple[datetime, bool]]:
        history = session.connection().execute(query.where(SummaryRow.day.between(from_day, last)))
        return _starts_of_runs(Visits(map(Visit._make, history)), skus, states)

    within, is_absent = starts(first), (states != Availability.PRESENT).tolist()
    if not any(absent and or_earlier for absent, (_, or_earlier) in zip(is_absent, within, strict=True)):
        return within
    further = starts(last - limits.REPORT_DAYS)
    return [far if absent else near for absent, near, far in zip(is_absent, within, further, strict=True)]


def _starts_of_runs(history: Visits, skus: NDArray[np.int64], states: NDArray[np.uint8]) -> list[tuple[datetime, bool]]:
    """Replay a store's scans, oldest first. After each, a SKU's state is the best on any shelf's newest scan."""
    order, counts = np.argsort(skus), history.counts
    is_asked = np.isin(counts["sku"], skus)
    seen = np.zeros((len(history.all), len(skus)), np.uint8)
    seen[history.of_count[is_asked], order[np.searchsorted(skus[order], counts["sku"][is_asked])]] = counts[
        "availability"
    ][is_asked]
    by_shelf, start, has_differed = dict[str, NDArray[np.uint8]](), np.full(len(skus), -1), np.zeros(len(skus), bool)
    for i, visit in enumerate(history.all):
        by_shelf[visit.shelf_key] = seen[i]
        current = np.max(list(by_shelf.values()), axis=0)
        has_differed |= (current != states) & (current > 0)
        start = np.where(current == states, np.where(start < 0, i, start), -1)
    return [
        (history.all[i].taken_at, not differed)
        for i, differed in zip(start.tolist(), has_differed.tolist(), strict=True)
    ]
