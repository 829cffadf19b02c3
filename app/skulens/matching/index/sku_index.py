"""An approximate search for the SKUs with the highest logits, in three steps.

1. A Hamming search over short binary codes, or *sketches*, picks the nearest centroids. It also picks the nearest
   references, as a pack's other side may be far from its centroid.
2. The cosines to those leave a few dozen SKUs.
3. Those SKUs are scored on all of their references.

The index keeps 8 bits a number, so a near tie for the first place is settled on the embeddings as they are stored.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from skulens.matching.index.vectors import QuantisedVectors, Rows, in_blocks
from skulens.matching.ranker import Ranker, cohesion
from skulens.matching.references import Floats, Ids, References, l2_normalise
from skulens.matching.shortlist import NEAREST, RIVALS, Candidate, Profile, Shortlist

_CENTROID_BITS, _REFERENCE_BITS = 1_024, 256
_CENTROIDS_LISTED, _REFERENCES_LISTED = 1_024, 256  # by their sketches
_SKUS_BY_CENTROID, _SKUS_BY_REFERENCE = 64, 24  # that are scored in full; or more, for a large `k`

_NEAR_TIE = 0.01  # in logits: several times what quantisation does to one
_MAX_EXACT_REFERENCES = 1_000  # that are read to settle a tie

ReadExact = Callable[[list[int]], References]  # returns the stored references of some SKUs

_REFERENCE_METADATA = [("id", np.int64), ("sku", np.int64)]
_SKU_METADATA = [
    ("sku", np.int64),
    ("bias", np.float64),
    ("cohesion", np.float64),
    ("norm_of_sum", np.float64),
    ("only_packshots", np.bool_),
]


class Prepared(NamedTuple):
    """The references of some SKUs, encoded and ready for `Index.update`."""

    skus: Ids
    starts: Ids  # where each SKU's references begin
    references: Rows
    centroids: Rows


class Index:
    """The references and centroids of a catalogue's SKUs, in one ranker's space. It is not thread-safe."""

    def __init__(self, dimension: int, ranker: Ranker) -> None:
        self._ranker = ranker
        self._references = QuantisedVectors(dimension, bits=_REFERENCE_BITS, metadata=_REFERENCE_METADATA)
        self._centroids = QuantisedVectors(dimension, bits=_CENTROID_BITS, metadata=_SKU_METADATA)
        self._reference_rows: dict[int, Ids] = {}  # by SKU, in the order of the references' ids
        self._centroid_row: dict[int, int] = {}  # by SKU

    @property
    def size(self) -> int:
        """The number of references."""
        return len(self._references)

    def prepare(self, ids: Ids, references: References) -> Prepared | None:
        """Encode references for `update`, or return None if there are none.

        This is nearly all the work of an update. It changes nothing, so any thread may call it.
        """
        if not len(ids):
            return None
        order, metric = np.lexsort((ids, references.skus)), self._ranker.metric
        ids, references = ids[order], references[order]
        (vectors,) = in_blocks(lambda rows: (metric.transform(rows),), np.asarray(references.vectors, np.float32))
        skus, starts, counts = np.unique(references.skus, return_index=True, return_counts=True)
        sums = np.stack([own.sum(axis=0) for own in np.split(vectors, starts[1:])])
        only_packshots = np.logical_and.reduceat(metric.predict_packshots(references), starts)
        centroids = self._centroids.encode(
            l2_normalise(sums),
            sku=skus,
            bias=self._ranker.bias(counts, only_packshots),
            only_packshots=only_packshots,
            cohesion=np.array([cohesion(own) for own in np.split(references.vectors, starts[1:])]),
            norm_of_sum=np.linalg.norm(sums, axis=1).clip(min=1e-6),
        )
        return Prepared(skus, starts, self._references.encode(vectors, id=ids, sku=references.skus), centroids)

    def update(self, skus: Iterable[int], new: Prepared | None) -> None:
        """Replace all the references of `skus` by the `new` ones. A SKU that gets none is gone."""
        self._remove({sku for sku in skus if sku in self._centroid_row})
        if new:
            rows = np.split(self._references.append(new.references), new.starts[1:])
            self._reference_rows.update(zip(new.skus.tolist(), rows, strict=True))
            self._centroid_row.update(
                zip(new.skus.tolist(), self._centroids.append(new.centroids).tolist(), strict=True)
            )

    def search(
        self, crops: Floats, k: int, among: Ids | None = None, exact: ReadExact | None = None
    ) -> list[Shortlist]:
        """Return a shortlist of up to `k` candidates for each embedding in `crops`. Ties go to the older SKU.

        `among` holds the SKUs of an assortment. Without `exact`, near ties are left to the 8-bit vectors. An answer
        depends neither on the other crops nor on the order in which references came and went.
        """
        skus = self._centroids.metadata["sku"]
        inside = None if among is None else np.flatnonzero(np.isin(skus, among))
        share = 1.0 if inside is None else len(inside) / max(len(skus), 1)
        near_references = self._references.searcher(_REFERENCES_LISTED)
        near_centroids, near_inside = (self._centroids.searcher(_CENTROIDS_LISTED, rows) for rows in (None, inside))
        shortlists = []
        # The metric runs in float64, so that the rounding of a batch's product does not reach the result.
        for crop in self._ranker.metric.transform(crops.astype(np.float64)).astype(np.float32):
            owners = self._owners(crop, near_references(crop))
            rivals = candidates = self._top_skus(crop, near_centroids(crop), owners, max(k, RIVALS), exact)
            if inside is not None and share < 1:
                candidates = self._top_skus(crop, near_inside(crop), owners[np.isin(owners, inside)], k, exact)
            shortlists.append(Shortlist(candidates[:k], rivals[:RIVALS], self._profiles(rivals[:RIVALS]), share))
        return shortlists

    def _remove(self, skus: set[int]) -> None:
        """Remove SKUs, and follow the rows that move into their places."""
        if not skus:
            return
        _, moved = self._centroids.remove(np.array([self._centroid_row.pop(sku) for sku in skus]))
        self._centroid_row.update(zip(self._centroids.metadata["sku"][moved].tolist(), moved.tolist(), strict=True))
        sources, targets = self._references.remove(np.concatenate([self._reference_rows.pop(sku) for sku in skus]))
        for sku in np.unique(self._references.metadata["sku"][targets]).tolist():
            rows = self._reference_rows[sku]
            rows[rows >= self.size] = targets[np.searchsorted(sources, rows[rows >= self.size])]

    def _owners(self, crop: Floats, references: Ids) -> Ids:
        """Return the centroid rows of these references' SKUs, the one with the nearest reference first."""
        skus = self._references.metadata["sku"][references]
        ranked = skus[np.lexsort((skus, -self._references.cosines(crop, references)))]
        return np.array([self._centroid_row[sku] for sku in dict.fromkeys(ranked.tolist())], np.int64)

    def _top_skus(self, crop: Floats, listed: Ids, owners: Ids, k: int, exact: ReadExact | None) -> list[Candidate]:
        """Return the `k` best SKUs. `listed` and `owners` are centroid rows, found by centroid and by reference."""
        skus, max_listed = self._centroids.metadata, max(_SKUS_BY_CENTROID, 3 * k)
        if len(listed) > max_listed:
            cosines = self._centroids.cosines(crop, listed)
            estimates = self._ranker.logit(cosines, cosines, skus["bias"][listed])
            listed = listed[np.lexsort((skus["sku"][listed], -estimates))[:max_listed]]
        skus = skus[np.union1d(listed, owners[: max(_SKUS_BY_REFERENCE, k)])]
        if not len(skus):
            return []
        rows = [self._reference_rows[sku] for sku in skus["sku"].tolist()]
        counts = np.array([len(own) for own in rows])
        cosines, starts = self._references.cosines(crop, np.concatenate(rows)), counts.cumsum() - counts
        to_centroids = np.add.reduceat(cosines, starts) / skus["norm_of_sum"]
        logits = self._ranker.logit(np.maximum.reduceat(cosines, starts), to_centroids, skus["bias"])
        tied = np.flatnonzero(logits >= logits.max() - _NEAR_TIE)
        if exact and len(tied) > 1 and counts[tied].sum() <= _MAX_EXACT_REFERENCES:
            stored = exact(skus["sku"][tied].tolist())
            for i in tied:
                logits[i] = self._exact_logit(crop, stored.vectors[stored.skus == skus["sku"][i]]) + skus["bias"][i]
        candidates = []
        for i in np.lexsort((skus["sku"], -logits))[:k]:
            order = np.argsort(-cosines[starts[i] : starts[i] + counts[i]], kind="stable")[:NEAREST]
            nearest = self._references.metadata["id"][rows[i][order]].tolist()
            candidates.append(Candidate(int(skus["sku"][i]), float(logits[i]), nearest))
        return candidates

    def _exact_logit(self, crop: Floats, vectors: Floats) -> float:
        """Return a SKU's logit without its bias. It is rounded, so that the same pictures tie in any order."""
        vectors = self._ranker.metric.transform(vectors.astype(np.float64))
        return round(float(self._ranker.logit((vectors @ crop).max(), l2_normalise(vectors.sum(axis=0)) @ crop, 0)), 8)

    def _profiles(self, rivals: list[Candidate]) -> dict[int, Profile]:
        rows = np.array([self._centroid_row[rival.sku] for rival in rivals], np.int64)
        skus, counts = self._centroids.metadata[rows], [len(self._reference_rows[rival.sku]) for rival in rivals]
        centroids = self._centroids.decode(rows)
        profiles = map(Profile, skus["cohesion"].tolist(), centroids, counts, skus["only_packshots"].tolist())
        return {rival.sku: profile for rival, profile in zip(rivals, profiles, strict=True)}
