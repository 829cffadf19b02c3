"""SKUs ranked by their closest reference. The service's index and the trainer's evaluation both end here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Ids = NDArray[np.int64]

ROUNDING = 1e-5  # how far a matrix product's score may lie from the exact one

_QUERIES_AT_A_TIME = 256


class Candidate(NamedTuple):
    sku: int
    score: float  # cosine to `reference`
    reference: int  # the SKU's closest


def exact_scores(query: Vector, vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    """A matrix product rounds differently for a batch than for one query. This sum does not."""
    return np.asarray((vectors * query.astype(np.float64)).sum(axis=1))


def best_skus(scores: NDArray[np.float64], skus: Ids, references: Ids, k: int) -> list[Candidate]:
    """The `k` best SKUs among some scored references, or as many as there are. Ties go to the lower number."""
    best: dict[int, Candidate] = {}
    for i in np.lexsort((references, skus, -scores)):
        best.setdefault(int(skus[i]), Candidate(int(skus[i]), float(scores[i]), int(references[i])))
        if len(best) == k:
            break
    return list(best.values())


def search_exactly(
    queries: NDArray[np.float32], vectors: NDArray[np.float32], skus: Ids, k: int
) -> list[list[Candidate]]:
    """What an `Index` of `vectors` would answer, without FAISS. A reference's number is its row."""
    order = np.argsort(skus)
    starts = np.unique(skus[order], return_index=True)[1]
    answers = []
    for some in np.split(queries, range(_QUERIES_AT_A_TIME, len(queries), _QUERIES_AT_A_TIME)):
        for query, rough in zip(some, some @ vectors.T, strict=True):
            bar = np.sort(np.maximum.reduceat(rough[order], starts))[-k:][0]
            shortlist = np.flatnonzero(rough >= bar - 2 * ROUNDING)
            answers.append(best_skus(exact_scores(query, vectors[shortlist]), skus[shortlist], shortlist, k))
    return answers
