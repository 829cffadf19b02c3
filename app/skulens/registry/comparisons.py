"""Choosing the scores by which two encoders are compared, and how far off their difference may be."""

import math
from collections.abc import Iterable

from skulens.registry.schemas import MIN_QUERIES, Comparison, Score

COMPARED_BY = ("lookup", "retrieval")

_Z = 1.96  # for 95%


def find_comparison(scores: Iterable[Score], active: str, active_scores: Iterable[Score]) -> Comparison | None:
    """Return the soundest comparison that two models' scores allow, or None. `scores` are newest first.

    One on enough queries comes first, and then one by `lookup`, which is what users get. Of those it is the newest
    that has at least half as many queries as any other, so a comparison that has shrunk replaces no sound one.
    """
    active_top1 = {(score.exam, score.protocol): score.top1 for score in active_scores}
    shared = [each for each in scores if each.protocol in COMPARED_BY and (each.exam, each.protocol) in active_top1]
    if not shared:
        return None
    rank = max(map(_rank, shared))
    best = [score for score in shared if _rank(score) == rank]
    most = max(score.queries for score in best)
    score = next(score for score in best if 2 * score.queries >= most)
    theirs = active_top1[score.exam, score.protocol]
    return Comparison(
        **score.model_dump(include={"dataset", "protocol", "queries", "top1"}),
        active_model=active,
        active_top1=theirs,
        margin=round(margin_of_difference(score.top1, theirs, score.queries), 4),
        meaningful=score.queries >= MIN_QUERIES,
    )


def margin_of_difference(first: float, second: float, count: int) -> float:
    """Return by how much the lead of one share of `count` over another may be too large, at 95%.

    This is Newcombe's interval, from the Wilson interval of each. It takes the two as independent, and so errs on the
    side of caution for models that miss the same queries.
    """
    higher, lower = max(first, second), min(first, second)
    return math.hypot(higher - _wilson_low(higher, count), 1 - lower - _wilson_low(1 - lower, count))


def _wilson_low(share: float, count: int) -> float:
    spread = _Z * math.sqrt(share * (1 - share) / count + (_Z / (2 * count)) ** 2)
    return (share + _Z**2 / (2 * count) - spread) / (1 + _Z**2 / count)


def _rank(score: Score) -> tuple[bool, bool]:
    return score.queries >= MIN_QUERIES, score.protocol == "lookup"
