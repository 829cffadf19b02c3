"""Recording outcomes, and adding them up by week."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from skulens.core.database import Database, now
from skulens.matching.matcher import Status
from skulens.outcomes.schemas import Week
from skulens.outcomes.tables import AnswerCountRow, CheckedAnswerRow

log = logging.getLogger(__name__)

WEEKS = 53  # that are kept

_FLUSH_SECONDS = 30


class Answered(NamedTuple):
    """What the service had said of a crop."""

    status: str
    sku: int  # the first one, whatever the status


class LookupCounter:
    """A count of one process's answers, kept in memory so that a lookup writes nothing. Threads share it."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._counts = Counter[Status]()
        self._lock = threading.Lock()

    def add(self, statuses: Iterable[Status]) -> None:
        """Count some answers."""
        with self._lock:
            self._counts.update(statuses)

    def flush(self) -> None:
        """Store the counts so far. If the database fails, they wait for the next time."""
        with self._lock:
            counts, self._counts = self._counts, Counter()
        try:
            if counts:
                with self._db.write() as session:
                    count_answers(session, counts.elements())
        except SQLAlchemyError as error:
            log.warning("The count of lookups could not be stored: %s", getattr(error, "orig", error))
            self.add(counts.elements())

    def keep_flushing(self, stopping: threading.Event) -> None:
        """Flush at intervals, and a last time when `stopping` is set."""
        while not stopping.wait(_FLUSH_SECONDS):
            self.flush()
        self.flush()


def count_answers(session: Session, statuses: Iterable[Status]) -> None:
    """Add some answers to this week's."""
    counts = Counter(statuses)
    matched, ambiguous, unknown = (counts[status] for status in (Status.MATCH, Status.AMBIGUOUS, Status.UNKNOWN))
    if matched or ambiguous or unknown:
        session.add(AnswerCountRow(week=_week(), matched=matched, ambiguous=ambiguous, unknown=unknown))


def record_check(session: Session, key: str, answered: Answered | None, true_sku: int | None) -> None:
    """Record what a person says a crop shows. A later check of it changes that, but not what had been answered.

    The caller holds the lock of the catalogue or of the crop's scan, so that two first checks cannot meet.
    """
    if row := session.get(CheckedAnswerRow, key):
        row.true_sku = true_sku
    elif answered:
        status, sku = answered
        session.add(CheckedAnswerRow(key=key, week=_week(), status=status, answered_sku=sku, true_sku=true_sku))


def read_weeks(session: Session) -> list[Week]:
    """Return the weeks in which something was answered or checked, the newest first."""
    counts, checks = AnswerCountRow, CheckedAnswerRow
    sums = select(counts.week, *map(func.sum, (counts.matched, counts.ambiguous, counts.unknown)))
    is_right, is_match = checks.answered_sku == checks.true_sku, checks.status == Status.MATCH
    conditions = checks.true_sku.is_not(None), is_right, is_match, is_match & is_right
    tallies = select(checks.week, *(func.count().filter(each) for each in conditions))
    answers = {week: list(map(int, numbers)) for week, *numbers in session.execute(sums.group_by(counts.week))}
    checked = {week: numbers for week, *numbers in session.execute(tallies.group_by(checks.week))}
    weeks = []
    for week in sorted(answers | checked, reverse=True)[:WEEKS]:
        matched, ambiguous, unknown = answers.get(week, (0, 0, 0))
        known, right, matches, right_matches = checked.get(week, (0, 0, 0, 0))
        total = matched + ambiguous + unknown
        weeks.append(
            Week(
                start=date.fromisoformat(week),
                answers=total,
                matched=_share(matched, total),
                unknown=_share(unknown, total),
                checked=known,
                top1=_share(right, known),
                checked_matches=matches,
                match_precision=_share(right_matches, matches),
            )
        )
    return weeks


def delete_old_outcomes(db: Database) -> None:
    """Delete the outcomes of weeks that are no longer shown. With none, no write lock is taken."""
    for table in (AnswerCountRow, CheckedAnswerRow):
        is_old = table.week <= _week(ago=WEEKS)
        if db.first(select(table.week).where(is_old).limit(1)):
            with db.write() as session:
                session.execute(delete(table).where(is_old))


def _week(ago: int = 0) -> str:
    today = now().date()
    return (today - timedelta(days=today.weekday(), weeks=ago)).isoformat()


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
