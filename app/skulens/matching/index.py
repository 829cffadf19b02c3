"""The best SKUs for an embedding. FAISS shortlists references, which bounds every SKU's strength; the few SKUs that
are then still in the running are scored exactly.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import faiss
import numpy as np

from skulens.matching import gpu
from skulens.matching.confidence import RIVALS, Evidence
from skulens.matching.matcher import Candidate, Found
from skulens.matching.ranking import Ranker, agreement
from skulens.matching.references import Flags, Floats, Ids, References, unit

_FIRST_DEPTH = 16  # references shortlisted for each SKU wanted
_MOST_RESCORED = 4  # SKUs for each one wanted; past that, a deeper shortlist is cheaper
_ROUNDING = 1e-5  # how far a cosine from a matrix product may lie from the exact one


class _Sku(NamedTuple):
    number: int
    references: Ids  # rising
    agreement: float


class Index:
    """Not thread-safe: FAISS must not be searched while it is changed."""

    def __init__(self, dimension: int, ranker: Ranker) -> None:
        self._ranker = ranker
        self._faiss = faiss.IndexIDMap2(faiss.IndexFlatIP(dimension))
        self._gpu = gpu.copy_on_gpu(self._faiss)
        self._owner: dict[int, int] = {}  # by reference
        self._row: dict[int, int] = {}  # by SKU, its place in the three below, which have no gaps
        self._skus: list[_Sku] = []
        self._centroids = np.empty((0, dimension), np.float32)  # these two have room to grow
        self._head_starts = np.empty(0)

    @property
    def size(self) -> int:
        return len(self._owner)

    def update(self, skus: Mapping[int, tuple[Ids, References]]) -> None:
        """Make each of `skus` hold exactly the references given, with their rising ids. A vector never changes."""
        owners = {reference: sku for sku, (ids, _) in skus.items() for reference in ids.tolist()}
        gone = [r for sku in skus for r in self._drop(sku) if r not in owners and self._owner.get(r) == sku]
        if gone:
            self._faiss.remove_ids(np.array(gone, np.int64))
            if self._gpu:
                self._gpu.forget()
            for reference in gone:
                del self._owner[reference]
        for sku, (ids, references) in skus.items():
            if len(ids):
                self._add(sku, ids, references)
        self._owner |= owners

    def search(self, crops: Floats, k: int, among: Iterable[int] | None = None) -> list[Found]:
        """For each crop its `k` best SKUs, or as many as there are. Ties go to the older SKU.

        The answer depends neither on the other crops nor on the order in which references came and went.
        """
        everyone, inside = np.ones(len(self._skus), bool), np.zeros(len(self._skus), bool)
        inside[slice(None) if among is None else [self._row[sku] for sku in among if sku in self._row]] = True
        crops = self._place(crops)
        rivals = self._best(crops, max(k, RIVALS), everyone)
        candidates = rivals if inside.all() else self._best(crops, k, inside)
        share = float(inside.sum() / max(len(inside), 1))
        return [
            Found(own[:k], [rival.sku for rival in best[:RIVALS]], self._evidence(best[:RIVALS]), share)
            for own, best in zip(candidates, rivals, strict=True)
        ]

    def _place(self, vectors: Floats) -> Floats:
        """In float64, so that the rounding of a batch's product does not reach the result."""
        return self._ranker.metric.apply(vectors.astype(np.float64)).astype(np.float32)

    def _add(self, sku: int, ids: Ids, references: References) -> None:
        vectors, row = self._place(references.vectors), len(self._skus)
        if (new := np.array([reference not in self._owner for reference in ids.tolist()])).any():
            self._faiss.add_with_ids(vectors[new], ids[new])
        if row == len(self._head_starts):
            self._centroids = np.pad(self._centroids, ((0, row // 2 + 64), (0, 0)))
            self._head_starts = np.pad(self._head_starts, (0, row // 2 + 64))
        self._centroids[row] = unit(vectors.sum(axis=0))
        self._head_starts[row] = self._ranker.head_start(len(ids), self._ranker.metric.packshots(references).all())
        self._skus.append(_Sku(sku, ids, agreement(references.vectors)))
        self._row[sku] = row

    def _drop(self, sku: int) -> list[int]:
        """The last SKU takes its row. Returns its references, which are still in FAISS."""
        if (row := self._row.pop(sku, None)) is None:
            return []
        dropped, last = self._skus[row], self._skus.pop()
        if last is not dropped:
            self._skus[row], self._row[last.number] = last, row
            for array in (self._centroids, self._head_starts):
                array[row] = array[len(self._skus)]
        return list(dropped.references.tolist())

    def _best(self, crops: Floats, k: int, allowed: Flags) -> list[list[Candidate]]:
        if not allowed.any():
            return [[] for _ in crops]
        size, parameters = len(self._owner), None
        if not allowed.all():
            ids = np.concatenate([self._skus[row].references for row in np.flatnonzero(allowed)])
            selector = faiss.IDSelectorBatch(ids)
            size, parameters = len(ids), faiss.SearchParameters(sel=selector)
        answers = []
        for crop, cosines, listed in zip(
            crops, *self._shortlist(crops, min(k * _FIRST_DEPTH, size), parameters), strict=True
        ):
            centroids = self._centroids[: len(allowed)] @ crop
            while len(rows := self._contenders(centroids, cosines, listed, k, allowed)) > _MOST_RESCORED * k:
                if len(listed) == size:
                    break
                (cosines,), (listed,) = self._shortlist(crop[None], min(4 * len(listed), size), parameters)
            scored = (self._exactly(crop.astype(np.float64), row) for row in rows.tolist())
            answers.append(sorted(scored, key=lambda candidate: (-candidate.strength, candidate.sku))[:k])
        return answers

    def _shortlist(self, crops: Floats, depth: int, parameters: Any) -> tuple[Any, Any]:
        """Cosines and ids. `depth` never exceeds the references on offer, so FAISS has no rows to pad with -1."""
        if self._gpu and parameters is None and depth <= gpu.MAX_DEPTH:
            return self._gpu.search(crops, depth)
        cosines, ids = self._faiss.search(crops, depth, params=parameters)
        return cosines, ids

    def _contenders(self, centroids: Floats, cosines: Floats, ids: Ids, k: int, allowed: Flags) -> Ids:
        """A SKU that is not in the shortlist has no reference nearer than the last one in it."""
        listed, first = np.unique([self._row[self._owner[reference]] for reference in ids.tolist()], return_index=True)
        nearest, head_starts = np.full(len(allowed), float(cosines[-1])), self._head_starts[: len(allowed)]
        nearest[listed] = cosines[first]
        at_least = self._ranker.strength(
            nearest[listed] - _ROUNDING, centroids[listed] - _ROUNDING, head_starts[listed]
        )
        at_most = self._ranker.strength(nearest + _ROUNDING, centroids + _ROUNDING, head_starts)
        return np.flatnonzero(allowed & (at_most >= (np.sort(at_least)[-k] if len(listed) >= k else -np.inf)))

    def _exactly(self, crop: Floats, row: int) -> Candidate:
        sku = self._skus[row]
        cosines = (self._faiss.reconstruct_batch(sku.references) * crop).sum(axis=1)
        strength = self._ranker.strength(cosines.max(), (self._centroids[row] * crop).sum(), self._head_starts[row])
        return Candidate(sku.number, float(strength), int(sku.references[cosines.argmax()]))

    def _evidence(self, best: list[Candidate]) -> Evidence:
        strengths, rows = np.full((1, RIVALS), np.nan), [self._row[candidate.sku] for candidate in best[:2]]
        strengths[0, : len(best)] = [candidate.strength for candidate in best]
        of_first = self._skus[rows[0]].agreement if rows else np.nan
        likeness = self._centroids[rows].prod(axis=0).sum(dtype=np.float64) if len(rows) == 2 else np.nan
        return Evidence(strengths, np.array([of_first]), np.array([likeness]))
