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


def retrieve(references: References, queries: Floats, ranker: Ranker | None = None) -> Indices:
    """Return each query's best SKUs by `ranker`, or else by nearest neighbour in the encoder's own space."""
    return rank(ranker or Ranker(), references, np.arange(len(references)), queries, TOP_K).skus


def look_up(references: References, queries: Floats) -> Indices:
    """Return each query's best SKUs, as the service would answer once it had calibrated on the references."""
    return retrieve(references, queries, fit_ranker(references, unlabelled=queries[:0]).ranker)


def nearest_reference(references: References, query: Floats, sku: int) -> int:
    """Return the index of the reference of `sku` that is nearest to `query`."""
    rows = np.flatnonzero(references.skus == sku)
    return int(rows[(references.vectors[rows] @ query).argmax()])
