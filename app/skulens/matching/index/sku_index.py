"""The best SKUs for an embedding, in three steps.

Sketches shortlist centroids, and references too, as a pack's other side may be far from its centroid. Their cosines
leave a few dozen SKUs. Those are scored on all of their references. The index keeps a byte a number, so a near tie for
the first place is settled on the embeddings as they are stored.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from skulens.matching.confidence import RIVALS, Evidence
from skulens.matching.index.vectors import Packed, Rows, in_blocks
from skulens.matching.matcher import Candidate, Found
from skulens.matching.ranker import Ranker, agreement
from skulens.matching.references import Floats, Ids, References, unit

_CENTROID_BITS, _REFERENCE_BITS = 1_024, 256
_CENTROIDS_LISTED, _REFERENCES_LISTED = 1_024, 256
_BY_CENTROID, _BY_REFERENCE = 64, 24  # SKUs that are scored in full; or more, for a large `k`

_NEAR_TIE = 0.01  # of strength: several times what rounding does to it
_MOST_SETTLED = 1_000  # references

Stored = Callable[[list[int]], References]  # those of some SKUs

_OF_A_REFERENCE = [("id", np.int64), ("sku", np.int64)]
_OF_A_SKU = [("sku", np.int64), ("head_start", np.float64), ("agreement", np.float64), ("length", np.float64)]


class Prepared(NamedTuple):
    skus: Ids
    starts: Ids  # of each one's references
    references: Rows
    centroids: Rows


class Index:
    """Not thread-safe."""

    def __init__(self, dimension: int, ranker: Ranker) -> None:
        self._ranker = ranker
        self._references = Packed(dimension, bits=_REFERENCE_BITS, facts=_OF_A_REFERENCE)
        self._centroids = Packed(dimension, bits=_CENTROID_BITS, facts=_OF_A_SKU)  # `length` is the references' sum's
        self._own: dict[int, Ids] = {}  # by SKU, its references' rows, in the order of their ids
        self._row: dict[int, int] = {}  # by SKU, its centroid's

    @property
    def size(self) -> int:
        return len(self._references)

    def prepare(self, ids: Ids, references: References) -> Prepared | None:
        """Nearly all the work of an update. It changes nothing, so any thread may call it."""
        if not len(ids):
            return None
        order, metric = np.lexsort((ids, references.skus)), self._ranker.metric
        ids, references = ids[order], references[order]
        (placed,) = in_blocks(
            lambda block: (metric.transform(block),), references.vectors.astype(np.float32, copy=False)
        )
        skus, starts, counts = np.unique(references.skus, return_index=True, return_counts=True)
        sums = np.stack([own.sum(axis=0) for own in np.split(placed, starts[1:])])
        centroids = self._centroids.pack(
            unit(sums),
            sku=skus,
            head_start=self._ranker.head_start(counts, np.logical_and.reduceat(metric.packshots(references), starts)),
            agreement=np.array([agreement(own) for own in np.split(references.vectors, starts[1:])]),
            length=np.linalg.norm(sums, axis=1).clip(min=1e-6),
        )
        return Prepared(skus, starts, self._references.pack(placed, id=ids, sku=references.skus), centroids)

    def update(self, skus: Iterable[int], new: Prepared | None) -> None:
        """Make `skus` hold exactly the new references, which are all theirs. One that gets none is gone."""
        self._drop({sku for sku in skus if sku in self._row})
        if new:
            own = np.split(self._references.append(new.references), new.starts[1:])
            self._own.update(zip(new.skus.tolist(), own, strict=True))
            self._row.update(zip(new.skus.tolist(), self._centroids.append(new.centroids).tolist(), strict=True))

    def search(self, crops: Floats, k: int, among: Ids | None = None, stored: Stored | None = None) -> list[Found]:
        """For each crop its `k` best SKUs, or as many as there are. Ties go to the older SKU.

        The answer depends neither on the other crops nor on the order in which references came and went.
        """
        skus = self._centroids.facts["sku"]
        inside = None if among is None else np.flatnonzero(np.isin(skus, among))
        share = 1.0 if inside is None else len(inside) / max(len(skus), 1)
        near_references = self._references.finder(_REFERENCES_LISTED)
        near_centroids, near_inside = (self._centroids.finder(_CENTROIDS_LISTED, rows) for rows in (None, inside))
        answers = []
        # In float64, so that the rounding of a batch's product does not reach the result.
        for crop in self._ranker.metric.transform(crops.astype(np.float64)).astype(np.float32):
            owners = self._owners(crop, near_references(crop))
            rivals = candidates = self._best(crop, near_centroids(crop), owners, max(k, RIVALS), stored)
            if inside is not None and share < 1:
                candidates = self._best(crop, near_inside(crop), owners[np.isin(owners, inside)], k, stored)
            rivals = rivals[:RIVALS]
            answers.append(Found(candidates[:k], [rival.sku for rival in rivals], self._evidence(rivals), share))
        return answers

    def _drop(self, skus: set[int]) -> None:
        if not skus:
            return
        _, moved = self._centroids.remove(np.array([self._row.pop(sku) for sku in skus]))
        self._row.update(zip(self._centroids.facts["sku"][moved].tolist(), moved.tolist(), strict=True))
        sources, targets = self._references.remove(np.concatenate([self._own.pop(sku) for sku in skus]))
        for sku in np.unique(self._references.facts["sku"][targets]).tolist():
            own = self._own[sku]
            own[own >= self.size] = targets[np.searchsorted(sources, own[own >= self.size])]

    def _owners(self, crop: Floats, references: Ids) -> Ids:
        """The centroids' rows of these references' SKUs, the one with the nearest reference first."""
        skus = self._references.facts["sku"][references]
        ranked = skus[np.lexsort((skus, -self._references.cosines(crop, references)))]
        return np.array([self._row[sku] for sku in dict.fromkeys(ranked.tolist())], np.int64)

    def _best(self, crop: Floats, listed: Ids, owners: Ids, k: int, stored: Stored | None) -> list[Candidate]:
        facts = self._centroids.facts
        if len(listed) > (most := max(_BY_CENTROID, 3 * k)):
            cosines = self._centroids.cosines(crop, listed)
            roughly = self._ranker.strength(cosines, cosines, facts["head_start"][listed])
            listed = listed[np.lexsort((facts["sku"][listed], -roughly))[:most]]
        if not len(facts := facts[np.union1d(listed, owners[: max(_BY_REFERENCE, k)])]):
            return []
        own = [self._own[sku] for sku in facts["sku"].tolist()]
        counts = np.array([len(rows) for rows in own])
        cosines, starts = self._references.cosines(crop, np.concatenate(own)), counts.cumsum() - counts
        strengths = self._ranker.strength(
            np.maximum.reduceat(cosines, starts),
            np.add.reduceat(cosines, starts) / facts["length"],
            facts["head_start"],
        )
        tied = np.flatnonzero(strengths >= strengths.max() - _NEAR_TIE)
        if stored and len(tied) > 1 and counts[tied].sum() <= _MOST_SETTLED:
            references = stored(facts["sku"][tied].tolist())
            for i in tied:
                strengths[i] = (
                    self._exactly(crop, references.vectors[references.skus == facts["sku"][i]]) + facts["head_start"][i]
                )
        return [
            Candidate(
                int(facts["sku"][i]),
                float(strengths[i]),
                int(self._references.facts["id"][own[i][cosines[starts[i] : starts[i] + counts[i]].argmax()]]),
            )
            for i in np.lexsort((facts["sku"], -strengths))[:k]
        ]

    def _exactly(self, crop: Floats, vectors: Floats) -> float:
        """Rounded, so that the same pictures tie in any order."""
        placed = self._ranker.metric.transform(vectors.astype(np.float64))
        return round(float(self._ranker.strength((placed @ crop).max(), unit(placed.sum(axis=0)) @ crop, 0)), 8)

    def _evidence(self, best: list[Candidate]) -> Evidence:
        strengths, rows = np.full((1, RIVALS), np.nan), [self._row[candidate.sku] for candidate in best[:2]]
        strengths[0, : len(best)] = [candidate.strength for candidate in best]
        of_first = self._centroids.facts["agreement"][rows[0]] if rows else np.nan
        likeness = self._centroids.vectors(np.array(rows)).prod(axis=0).sum(dtype=np.float64) if rows[1:] else np.nan
        return Evidence(strengths, np.array([of_first]), np.array([likeness]))
