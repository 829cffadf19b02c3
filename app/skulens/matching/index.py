"""The nearest SKUs of an embedding: a FAISS shortlist of references, rescored exactly."""

from collections.abc import Iterable, Mapping
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from skulens.matching import gpu
from skulens.matching.ranking import ROUNDING, Candidate, Vector, best_skus, exact_scores

_FIRST_DEPTH = 16  # references shortlisted for each SKU wanted


class Index:
    """Not thread-safe: FAISS must not be searched while it is changed."""

    def __init__(self, dimension: int) -> None:
        self._faiss = faiss.IndexIDMap2(faiss.IndexFlatIP(dimension))
        self._gpu = gpu.copy_on_gpu(self._faiss)
        self._references: dict[int, list[int]] = {}  # by SKU
        self._owner: dict[int, int] = {}  # by reference

    def update(self, skus: Mapping[int, Mapping[int, Vector]]) -> None:
        """Make each of `skus` hold exactly the references given. A reference's unit vector never changes."""
        owners = {reference: sku for sku, references in skus.items() for reference in references}
        gone = [
            reference
            for sku in skus
            for reference in self._references.pop(sku, ())
            if reference not in owners and self._owner.get(reference) == sku
        ]
        if gone:
            self._faiss.remove_ids(np.array(gone, np.int64))
            if self._gpu:
                self._gpu.forget()
            for reference in gone:
                del self._owner[reference]
        if new := [reference for reference in owners if reference not in self._owner]:
            vectors = np.stack([skus[owners[reference]][reference] for reference in new])
            self._faiss.add_with_ids(vectors, np.array(new, np.int64))
        self._owner |= owners
        self._references |= {sku: list(references) for sku, references in skus.items() if references}

    def search(self, queries: NDArray[np.float32], k: int, among: Iterable[int] | None = None) -> list[list[Candidate]]:
        """For each query its `k` best SKUs, or as many as there are, best first. Ties go to the older SKU.

        The answer depends neither on the other queries nor on the order in which references came and went.
        """
        size, parameters = len(self._owner), None
        if among is not None:
            allowed = [reference for sku in among for reference in self._references.get(sku, ())]
            selector = faiss.IDSelectorBatch(np.array(allowed, np.int64))
            size, parameters = len(allowed), faiss.SearchParameters(sel=selector)
        if not size:
            return [[] for _ in queries]
        depth = min(k * _FIRST_DEPTH, size)
        shortlists = self._shortlist(queries, depth, parameters)
        answers = []
        for query, shortlist in zip(queries, shortlists, strict=True):
            best, sure = self._rescore(query, shortlist, k)
            # A SKU with many references can fill the shortlist alone, so deepen it until nothing outside can matter.
            while not sure and len(shortlist) < size:
                shortlist = self._shortlist(query[None], min(4 * len(shortlist), size), parameters)[0]
                best, sure = self._rescore(query, shortlist, k)
            answers.append(best)
        return answers

    def _shortlist(self, queries: NDArray[np.float32], depth: int, parameters: Any) -> NDArray[np.int64]:
        """`depth` never exceeds the references on offer, so FAISS has no rows to pad with -1."""
        if self._gpu and parameters is None and depth <= gpu.MAX_DEPTH:
            return self._gpu.search(queries, depth)
        return np.asarray(self._faiss.search(queries, depth, params=parameters)[1])

    def _rescore(self, query: Vector, shortlist: NDArray[np.int64], k: int) -> tuple[list[Candidate], bool]:
        """The best SKUs in a shortlist, and whether a deeper one would give the same."""
        scores = exact_scores(query, self._faiss.reconstruct_batch(shortlist))
        best = best_skus(scores, np.array([self._owner[reference] for reference in shortlist.tolist()]), shortlist, k)
        return best, len(best) == k and bool(best[-1].score > scores.min() + ROUNDING)
