from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.webhooks.backoff import DELAYS, JITTER, MAX_RETRY_AFTER, parse_retry_after, retry_delay

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


@given(st.integers(1, len(DELAYS)), st.none() | st.timedeltas(timedelta(), MAX_RETRY_AFTER))
def test_a_delay_is_never_shorter_than_planned_or_asked_for(failures, asked):
    least = max(DELAYS[failures - 1], asked or timedelta())
    assert least <= retry_delay(failures, asked) <= least * (1 + JITTER)


def test_the_delays_are_spread_and_end_after_three_days():
    assert len({retry_delay(3, None) for _ in range(10)}) > 1
    assert sum(DELAYS, timedelta()).days == 3
    assert retry_delay(len(DELAYS) + 1, MAX_RETRY_AFTER) is None


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("9" * 5_000, 86_400),
        ("Mon, 02 Mar 2026 12:10:00 GMT", 600),
        ("Mon Mar  2 12:10:00 2026", 600),
        ("Sun, 01 Mar 2026 12:00:00 GMT", 0),
        *((unreadable, None) for unreadable in ("", "-5", "1e3", "soon", "²", "Mon, 99 Mar 2026 12:00:00 GMT")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_retry_after_is_read_in_both_forms(header, seconds):
    assert parse_retry_after(header, NOON) == (None if seconds is None else timedelta(seconds=seconds))
