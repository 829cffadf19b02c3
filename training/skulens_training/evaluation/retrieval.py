"""Retrieval: each query takes the SKU of its nearest reference, by the service's matcher."""

import numpy as np
from torch import Tensor

from skulens.matching.ranking import search_exactly
from skulens_training.data.crops import Indices
from skulens_training.evaluation.figures import RANKS


def retrieve(references: Tensor, labels: Indices, queries: Tensor) -> tuple[Indices, Indices]:
    """Each query's best SKUs, and its nearest reference."""
    found = search_exactly(queries.numpy(), references.numpy(), labels, RANKS)
    return np.array([[c.sku for c in best] for best in found]), np.array([best[0].reference for best in found])
