"""Which scores two encoders are compared by, and the margin of their difference."""

import pytest

from skulens.registry.comparisons import find_comparison, margin_of_difference
from skulens.registry.schemas import Score


def chosen(*exams):
    """Each exam is its queries and its protocol, newest first. Return the place of the one that is compared by."""
    scores = [
        Score(dataset=str(i), exam=str(i), protocol=protocol, queries=queries, top1=0.5, top5=1, macro_f1=0.5)
        for i, (queries, protocol) in enumerate(exams)
    ]
    found = find_comparison(scores, "active", scores)
    return int(found.dataset), found.meaningful


def test_a_comparison_that_has_shrunk_replaces_no_sound_one():
    assert chosen((300, "lookup"), (400, "lookup")) == (0, True)
    assert chosen((30, "lookup"), (400, "lookup")) == (1, True)
    assert chosen((400, "retrieval"), (300, "lookup")) == (1, True)
    assert chosen((4, "lookup"), (400, "retrieval")) == (1, True)
    assert chosen((4, "lookup")) == (0, False)


def test_the_margin_is_newcombes():
    # In his paper of 1998, 10 of 10 against 0 of 10 gives an interval from 0.6075.
    assert 1 - margin_of_difference(1, 0, 10) == pytest.approx(0.6075, abs=1e-4)
    assert margin_of_difference(0.5, 0.5, 10_000) == pytest.approx(1.96 * (2 * 0.25 / 10_000) ** 0.5, rel=1e-3)
