from hypothesis import given
from hypothesis import strategies as st

from skulens.core.problems import TooMany
from skulens.web.rates import RateLimiter


@given(st.integers(1, 500), st.lists(st.tuples(st.floats(0, 20), st.integers(1, 100)), max_size=60))
def test_a_rate_is_kept_and_whoever_waits_as_told_gets_in(per_minute, asked):
    clock, taken = [0.0], 0
    rate = RateLimiter("crops", lambda: clock[0])
    for pause, amount in asked:
        clock[0] += pause
        try:
            rate.take(1, amount, per_minute)
        except TooMany as refusal:
            clock[0] += refusal.retry_after
            rate.take(1, amount, per_minute)
        assert taken < per_minute * (1 + clock[0] / 60)
        taken += amount
    for _ in range(per_minute):  # another key has its whole minute
        rate.take(2, 1, per_minute)
