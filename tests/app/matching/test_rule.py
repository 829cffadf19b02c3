import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.registry.builtin import BUILT_IN

pytestmark = pytest.mark.parametrize("rule", [encoder.rule for encoder in BUILT_IN.values()], ids=list(BUILT_IN))


@given(scores=st.lists(st.floats(-1, 1.000001), min_size=1, max_size=30), outsider=st.none() | st.floats(-1, 1))
def test_confidences_are_probabilities_in_the_order_of_the_scores(rule, scores, outsider):
    status, confidences = rule.judge(sorted(scores, reverse=True), outsider=outsider)
    assert len(confidences) == len(scores)
    assert confidences == sorted(confidences, reverse=True)
    assert confidences[-1] >= 0
    assert sum(confidences) <= 1 + 1e-9
    assert (status == "match") == (confidences[0] >= 0.8)


def test_statuses(rule):
    assert rule.judge([]).status == "unknown"
    assert rule.judge([1.0, 0.99, 0.99]).status == "match"
    assert rule.judge([1.0, 1.0]) == ("ambiguous", pytest.approx([0.5, 0.5]))
    assert rule.judge([0.951, 0.95, 0.5]).status == "ambiguous"
    assert rule.judge([rule.floor - 0.01]).status == "unknown"


def test_a_sku_outside_the_assortment_must_be_clearly_closer_to_count(rule):
    assert rule.judge([0.93], outsider=0.931).status == "match"
    assert rule.judge([0.93], outsider=0.98).status == "unknown"
