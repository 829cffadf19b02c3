"""From ranked SKUs to figures."""

from collections import Counter
from typing import TypedDict

import numpy as np

from skulens_training.embedding.data.crops import Indices

RANKS = 5


class Figures(TypedDict):
    """Each from 0 to 1."""

    top1: float
    top5: float
    macro_f1: float


class Confusion(TypedDict):
    skus: list[str]
    count: int  # queries of either that were taken for the other


def figures_of(ranked: Indices, truth: Indices) -> Figures:
    """`ranked` is (queries, up to `RANKS`), best first. The F1 is averaged over the SKUs that have a query."""
    from sklearn.metrics import f1_score

    right = ranked == truth[:, None]
    f1 = f1_score(truth, ranked[:, 0], labels=np.unique(truth), average="macro", zero_division=0)
    return Figures(top1=float(right[:, 0].mean()), top5=float(right.any(axis=1).mean()), macro_f1=float(f1))


def most_confused(guesses: Indices, truth: Indices, most: int) -> list[tuple[int, int]]:
    """For each of the most confused pairs of SKUs, a query that shows it and how often it happened."""
    pairs = {query: frozenset((truth[query], guesses[query])) for query in np.flatnonzero(guesses != truth).tolist()}
    example = {pair: query for query, pair in pairs.items()}
    return [(example[pair], count) for pair, count in Counter(pairs.values()).most_common(most)]
