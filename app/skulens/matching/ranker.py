"""The logit by which SKUs are ranked for a crop, and an exact search. The index and the trainer rank by it too."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skulens.matching.metric import Metric
from skulens.matching.references import Floats, Ids, References, group_rows, l2_normalise

_EPSILON = 1e-5  # added to each distance, so that two copies of one picture tie whatever their rounding
_OTHER_SIDE_MARGIN = 0.1  # less would let a mislabelled reference count for too much
_BLOCK_SIZE = 4_096  # references


@dataclass(frozen=True, kw_only=True)
class Ranker:
    """The parameters of a SKU's logit. `Ranker()` ranks by the nearest reference in the encoder's own space."""

    metric: Metric = field(default_factory=Metric)
    centroid_weight: float = 0.0  # a constant wherever the metric and the biases are fitted
    few_shot_bias: float = 0.0  # for a SKU of one picture, whose centroid is a poor one; n pictures get an nth of it
    packshot_bias: float = 0.0  # for a SKU that has only packshots

    def logit(self, nearest: ArrayLike, centroid: ArrayLike, bias: ArrayLike) -> Floats:
        """Return a SKU's logit, from a crop's cosines to its `nearest` reference and to its `centroid`.

        A reference that is clearly nearer than the centroid shows another side of the pack, and takes its place.
        """
        centroid_cosine = np.maximum(centroid, np.subtract(nearest, _OTHER_SIDE_MARGIN))
        return np.asarray(np.add(negative_log_distance(nearest) + self.centroid_weight * centroid_cosine, bias))

    def bias(self, counts: ArrayLike, only_packshots: ArrayLike) -> Floats:
        """Return what is added to the logit of SKUs with `counts` references, as those with few score too low."""
        return np.asarray(np.divide(self.few_shot_bias, counts) + np.multiply(self.packshot_bias, only_packshots))


def negative_log_distance(cosines: ArrayLike) -> Floats:
    """Return -log(1 - cosine). It is large near 1, so a registered picture finds its SKU however odd it is."""
    return np.asarray(-np.log(1 - np.minimum(cosines, 1) + _EPSILON))


def as_score(logit: float) -> float:
    """Map a logit to the `score` that the API shows, from -1 to 1. For `Ranker()` it is the cosine again."""
    return float(np.clip(1 + _EPSILON - np.exp(-logit), -1, 1))


def cohesion(vectors: Floats) -> float:
    """Return the mean cosine between pairs of one SKU's references, or NaN for a single one.

    Give it the encoder's own embeddings, because a metric flatters those that it was fitted on.
    """
    total, count = vectors.sum(axis=0, dtype=np.float64), len(vectors)
    return (float(total @ total) - count) / (count * (count - 1)) if count > 1 else np.nan


class Ranking(NamedTuple):
    """The best SKUs for each crop. Both arrays are (crops, k), best first."""

    skus: Ids
    logits: Floats


def rank(
    ranker: Ranker, references: References, rows: Ids, crops: Floats, k: int, *, counts: Floats | None = None
) -> Ranking:
    """Return the `k` best SKUs for each embedding in `crops`, by an exact search of these `rows` of `references`.

    An `Index` approximates this. Ties go to the lower SKU number. `counts`, indexed by SKU, stands in for the number of
    each SKU's references in its bias.
    """
    crops = ranker.metric.transform(crops)
    best = Ranking(np.empty((len(crops), 0), np.int64), np.empty((len(crops), 0), np.float32))
    for block in _blocks(group_rows(references.skus, rows)):
        batch, sizes = references[np.concatenate(block)], np.array([len(own) for own in block])
        starts = sizes.cumsum() - sizes
        skus, vectors = batch.skus[starts], ranker.metric.transform(batch.vectors)
        only_packshots = np.logical_and.reduceat(ranker.metric.predict_packshots(batch), starts)
        # Splitting is many times as fast as `np.maximum.reduceat` here.
        nearest = np.stack([own.max(axis=0) for own in np.split(vectors @ crops.T, starts[1:])])
        bias = ranker.bias(sizes if counts is None else counts[skus], only_packshots)
        logits = ranker.logit(nearest, l2_normalise(np.add.reduceat(vectors, starts)) @ crops.T, bias[:, None]).T
        merged = Ranking(np.hstack([best.skus, np.broadcast_to(skus, logits.shape)]), np.hstack([best.logits, logits]))
        order = np.argsort(-merged.logits, axis=1, kind="stable")[:, :k]
        best = Ranking(*(np.take_along_axis(array, order, 1) for array in merged))  # type: ignore[arg-type]
    return best


def _blocks(skus: list[Ids]) -> list[list[Ids]]:
    """Gather the SKUs' rows into blocks of about `_BLOCK_SIZE` references, without splitting a SKU."""
    numbers = np.cumsum([len(own) for own in skus]) // _BLOCK_SIZE
    return [[skus[i] for i in block] for block in group_rows(numbers, np.arange(len(skus)))]
