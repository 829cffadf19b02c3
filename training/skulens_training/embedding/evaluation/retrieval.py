"""The two protocols that search the references, both by the service's matcher."""

from collections.abc import Sequence

import numpy as np

from skulens.matching.calibration.ranker_fit import fit_ranker
from skulens.matching.ranker import Ranker, rank
from skulens.matching.references import Flags, Floats, References
from skulens_training.embedding.data.crops import Indices
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.evaluation.metrics import TOP_K


def as_references(pictures: Sequence[Picture], labels: Indices, vectors: Floats, packshot: Flags) -> References:
    """Return the pictures as the matcher's references, as if registered with their groups and no stated kind."""
    groups: dict[str | int, int] = {}
    numbers = np.array([groups.setdefault(picture.group or i, i) for i, picture in enumerate(pictures)])
    return References(vectors=vectors, skus=labels, packshot=packshot, stated=np.zeros_like(packshot), groups=numbers)


def retrieve(references: References, queries: Floats) -> tuple[Indices, Indices]:
    """Return each query's best SKUs by nearest neighbour in the encoder's own space, and its nearest reference."""
    ranked = rank(Ranker(), references, np.arange(len(references)), queries, TOP_K).skus
    rows_of_best = (np.flatnonzero(references.skus == sku) for sku in ranked[:, 0])
    nearest = [
        rows[(references.vectors[rows] @ query).argmax()] for rows, query in zip(rows_of_best, queries, strict=True)
    ]
    return ranked, np.array(nearest)


def look_up(references: References, queries: Floats) -> Indices:
    """Return each query's best SKUs, as the service would answer once it had calibrated on the references."""
    ranker = fit_ranker(references, unlabelled=queries[:0]).ranker
    return rank(ranker, references, np.arange(len(references)), queries, TOP_K).skus
