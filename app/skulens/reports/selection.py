"""The scans that a report rests on: the newest trusted one of each shelf, in its period and in each interval."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import chunks, now
from skulens.core.problems import Invalid
from skulens.core.text import name_key
from skulens.reports.schemas import LeftOut, Point, ReportQuery, Series
from skulens.scans.tables import COUNT, SCAN_IDS, ScanRow, SummaryRow, serial_of

_DEFAULT_DAYS = 30
_NAMED_SCANS = 20  # of those that are left out
_IS_NAMED = (SummaryRow.store_key != "") & (SummaryRow.shelf_key != "")

COUNTED = SummaryRow.is_trusted & _IS_NAMED


class Visit(NamedTuple):
    """A scan, as its summary has it."""

    scan_id: int
    sort_key: str
    store_key: str
    shelf_key: str
    day: int
    ok: int
    empty: int
    wrong: int
    unsure: int
    not_visible: int
    extra: int
    counts: bytes
    store: str
    shelf: str
    taken_at: datetime
    planogram: str | None

    @property
    def scan(self) -> str:
        """Its id in the API."""
        return SCAN_IDS.show(self.scan_id)


VISITS = select(*(getattr(SummaryRow if hasattr(SummaryRow, name) else ScanRow, name) for name in Visit._fields)).join(
    ScanRow
)


class Visits:
    """Some scans, with all their counts in one array."""

    def __init__(self, visits: Iterable[Visit]) -> None:
        self.all = list(visits)
        self.counts = np.frombuffer(b"".join(visit.counts for visit in self.all), COUNT)
        sizes = [len(visit.counts) // COUNT.itemsize for visit in self.all]
        self.of_count = np.repeat(np.arange(len(sizes)), sizes)  # the index of each count's scan


class Period(NamedTuple):
    """Days in UTC, of which both ends are included."""

    start: date
    end: date


class Selection:
    """The scans for a query. `newest` has one for each shelf, and so has each list in `by_interval`."""

    def __init__(self, session: Session, query: ReportQuery) -> None:
        self.period = _period(query)
        intervals = _intervals(self.period, query.interval)
        first, last = (day.toordinal() for day in self.period)
        scope: ColumnElement[bool] = SummaryRow.day.between(first, last)
        for column, name in ((SummaryRow.store_key, query.store), (SummaryRow.shelf_key, query.shelf)):
            if name:
                scope &= column == name_key(name)
        visits = sorted(
            _read_newest(session, scope, intervals), key=lambda each: (each.store_key, each.shelf_key, each.sort_key)
        )
        self.newest = Visits([*own][-1] for _, own in groupby(visits, lambda each: (each.store_key, each.shelf_key)))
        self.left_out = _left_out(session, scope)
        self.skus = np.unique(np.frombuffer(b"".join(each.counts for each in visits), COUNT)["sku"])
        self.visits = visits
        self.by_interval: dict[Period, list[Visit]] = {interval: [] for interval in intervals}
        last_days = [interval.end.toordinal() for interval in intervals]
        for visit in visits:
            self.by_interval[intervals[bisect_left(last_days, visit.day)]].append(visit)

    def series(
        self, names: Mapping[str | None, str], values: Callable[[Visits], Sequence[float | None]]
    ) -> list[Series]:
        """Return a series for each group in `names`. `values` gives a figure for each of them, from some scans."""
        series = [Series(group=group, name=name, points=[]) for group, name in names.items()]
        for (start, end), visits in self.by_interval.items():
            for each, value in zip(series, values(Visits(visits)) if visits else [None] * len(series), strict=True):
                each.points.append(Point(start=start, end=end, value=value, shelves=len(visits)))
        return series


def _period(query: ReportQuery) -> Period:
    end = query.end or now().date()
    start = query.start or end - timedelta(_DEFAULT_DAYS - 1)
    if start > end:
        raise Invalid("invalid_period", f"The period starts on {start}, which is after its last day, {end}.")
    if (days := (end - start).days + 1) > limits.REPORT_DAYS:
        raise Invalid("invalid_period", f"The period has {days:,} days, and the limit is {limits.REPORT_DAYS}.")
    return Period(start, end)


def _intervals(period: Period, interval: str) -> list[Period]:
    """Split a period into days, into weeks from Monday, or into months."""
    days = (period.start + timedelta(i) for i in range((period.end - period.start).days + 1))
    runs = groupby(
        days, lambda day: {"day": day, "week": day.isocalendar()[:2], "month": (day.year, day.month)}[interval]
    )
    intervals = [Period(own[0], own[-1]) for own in (list(run) for _, run in runs)]
    if len(intervals) > limits.REPORT_POINTS:
        raise Invalid(
            "invalid_period", f"A series has at most {limits.REPORT_POINTS} points. Choose a longer interval."
        )
    return intervals


def _read_newest(session: Session, scope: ColumnElement[bool], intervals: Sequence[Period]) -> list[Visit]:
    """Return the newest trusted scan of each shelf in each interval."""
    interval = case(*((SummaryRow.day <= each.end.toordinal(), i) for i, each in enumerate(intervals))).label(
        "interval"
    )
    scans = (
        select(SummaryRow.store_key, SummaryRow.shelf_key, interval, SummaryRow.sort_key)
        .where(scope, COUNTED)
        .subquery()
    )
    newest = select(func.max(scans.c.sort_key)).group_by(scans.c.store_key, scans.c.shelf_key, scans.c.interval)
    visits, size = list[Visit](), 0
    for ids in chunks(sorted(map(serial_of, session.scalars(newest))), 500):
        read = list(map(Visit._make, session.connection().execute(VISITS.where(SummaryRow.scan_id.in_(ids)))))
        visits += read
        size += sum(len(each.counts) for each in read) // COUNT.itemsize
        if size > limits.REPORT_COUNTS:
            remedy = "Choose a store or a shelf, a shorter period, or a longer interval."
            raise Invalid("report_too_large", f"The report would read over {limits.REPORT_COUNTS:,} counts. {remedy}")
    return visits


def _left_out(session: Session, scope: ColumnElement[bool]) -> LeftOut:
    by_trust = select(SummaryRow.is_trusted, func.count()).where(scope, ~COUNTED).group_by(SummaryRow.is_trusted)
    counts = dict(session.execute(by_trust).all())
    newest = select(SummaryRow.scan_id).where(scope, ~COUNTED).order_by(SummaryRow.sort_key.desc()).limit(_NAMED_SCANS)
    scans = list(map(SCAN_IDS.show, session.scalars(newest))) if counts else []
    return LeftOut(untrusted=counts.get(False, 0), unnamed=counts.get(True, 0), scans=scans)
