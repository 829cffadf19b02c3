"""The metrics of ranked SKUs."""

from collections import Counter
from typing import TypedDict

import numpy as np

from skulens_training.embedding.data.crops import Indices

TOP_K = 5


class Metrics(TypedDict):
    """The metrics of one protocol, each from 0 to 1."""

    top1: float
    top5: float
    macro_f1: float


class Confusion(TypedDict):
    """A pair of SKUs that retrieval confuses."""

    skus: list[str]
    count: int  # queries of either that were taken for the other


def compute_metrics(ranked: Indices, truth: Indices) -> Metrics:
    """Return the metrics of `ranked`, which is (queries, up to `TOP_K`) with the best SKU first.

    The F1 is averaged over the SKUs that have a query.
    """
    from sklearn.metrics import f1_score

    correct = ranked == truth[:, None]
    f1 = f1_score(truth, ranked[:, 0], labels=np.unique(truth), average="macro", zero_division=0)
    return Metrics(top1=float(correct[:, 0].mean()), top5=float(correct.any(axis=1).mean()), macro_f1=float(f1))


def most_confused(predicted: Indices, truth: Indices, limit: int) -> list[tuple[int, int]]:
    """Return, for each of the most confused pairs of SKUs, a query that shows it and how often it happened."""
    pairs = {
        query: frozenset((truth[query], predicted[query])) for query in np.flatnonzero(predicted != truth).tolist()
    }
    example = {pair: query for query, pair in pairs.items()}
    return [(example[pair], count) for pair, count in Counter(pairs.values()).most_common(limit)]
