"""How strongly a crop points to each SKU. The service's index, the calibration and the trainer all rank by this."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skulens.matching.metric import Metric
from skulens.matching.references import Flags, Floats, Ids, References, by_sku, unit

_NEAREST = 1e-5  # added to each distance, so that two copies of one picture tie whatever their rounding
_OTHER_SIDE = 0.1  # less would let a mislabelled reference count for too much
_REFERENCES_AT_A_TIME = 4_096


@dataclass(frozen=True, kw_only=True)
class Ranker:
    """`Ranker()` ranks by the nearest reference in the encoder's own space."""

    metric: Metric = field(default_factory=Metric)
    centroid: float = 0.0  # the weight of the cosine to a SKU's mean
    few: float = 0.0  # for a SKU of one picture, whose mean is a poor one; for one of n pictures, an nth of it
    packshots_only: float = 0.0

    def strength(self, nearest: ArrayLike, centroid: ArrayLike, head_start: ArrayLike) -> Floats:
        """From the cosines to a SKU's nearest reference and to its centroid. It rises with both.

        A reference that is clearly nearer than the centroid shows another side of the pack, and takes its place.
        """
        side = np.maximum(centroid, np.subtract(nearest, _OTHER_SIDE))
        return np.asarray(np.add(closeness(nearest) + self.centroid * side, head_start))

    def head_start(self, pictures: ArrayLike, packshots_only: ArrayLike) -> Floats:
        return np.asarray(np.divide(self.few, pictures) + np.multiply(self.packshots_only, packshots_only))


def closeness(cosines: ArrayLike) -> Floats:
    """It grows without much bound near 1, so a registered picture finds its SKU, however unlike the others it is."""
    return np.asarray(-np.log(1 - np.minimum(cosines, 1) + _NEAREST))


def as_score(strength: float) -> float:
    """From -1 to 1. For `Ranker()` it is the cosine again."""
    return float(np.clip(1 + _NEAREST - np.exp(-strength), -1, 1))


def agreement(vectors: Floats) -> float:
    """The mean cosine between one SKU's references, in the encoder's space: a metric flatters those it has seen."""
    total, count = vectors.sum(axis=0, dtype=np.float64), len(vectors)
    return (float(total @ total) - count) / (count * (count - 1)) if count > 1 else np.nan


class Ranked(NamedTuple):
    """Both are (crops, SKUs), best first."""

    skus: Ids
    strengths: Floats

    def reordered(self, order: Ids) -> "Ranked":
        return Ranked(np.take_along_axis(self.skus, order, 1), np.take_along_axis(self.strengths, order, 1))


def rank(
    ranker: Ranker, references: References, rows: Ids, crops: Floats, k: int, *, pictures: Floats | None = None
) -> Ranked:
    """The exact answer, which an `Index` of these `rows` comes close to: without FAISS, and for many crops at once.

    `pictures`, by a SKU's number, stands in for the count of its references.
    """
    crops = ranker.metric.transform(crops)
    best = Ranked(np.empty((len(crops), 0), np.int64), np.empty((len(crops), 0), np.float32))
    for block in _blocks(by_sku(references.skus, rows)):
        some, counts = references[np.concatenate(block)], np.array([len(own) for own in block])
        starts, vectors = counts.cumsum() - counts, ranker.metric.transform(some.vectors)
        skus, packshots_only = some.skus[starts], _all(ranker.metric.packshots(some), starts)
        strengths = ranker.strength(
            _best(vectors @ crops.T, starts),
            unit(np.add.reduceat(vectors, starts)) @ crops.T,
            ranker.head_start(counts if pictures is None else pictures[skus], packshots_only)[:, None],
        )
        best = _merged(best, Ranked(np.broadcast_to(skus, strengths.T.shape), strengths.T), k)
    return best


def _blocks(skus: list[Ids]) -> list[list[Ids]]:
    ends = np.cumsum([len(own) for own in skus]) // _REFERENCES_AT_A_TIME
    return [[skus[i] for i in block] for block in by_sku(ends, np.arange(len(skus)))]


def _all(flags: Flags, starts: Ids) -> Flags:
    return np.asarray(np.logical_and.reduceat(flags, starts))


def _best(cosines: Floats, starts: Ids) -> Floats:
    return np.stack([own.max(axis=0) for own in np.split(cosines, starts[1:])])  # many times as fast as `reduceat`


def _merged(earlier: Ranked, later: Ranked, k: int) -> Ranked:
    """Ties go to the lower number."""
    both = Ranked(np.hstack([earlier.skus, later.skus]), np.hstack([earlier.strengths, later.strengths]))
    return both.reordered(np.argsort(-both.strengths, axis=1, kind="stable")[:, :k])
