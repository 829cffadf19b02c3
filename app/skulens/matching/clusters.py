"""Crops that probably show one product."""

import numpy as np

from skulens.matching.matcher import Matcher
from skulens.matching.references import Floats, Ids, by_sku


def look_alikes(matcher: Matcher, vectors: Floats) -> list[Ids]:
    """Groups of two rows or more, the largest first. On average, a group's crops are `matcher.alike`."""
    from scipy.cluster.hierarchy import fcluster, linkage  # most API processes never need it

    if len(vectors) < 2:
        return []
    placed = matcher.ranker.metric.transform(vectors)
    distances = np.concatenate([row[i:] for i, row in enumerate(1 - placed @ placed.T, 1)]).clip(min=0)
    groups = fcluster(linkage(distances, "average"), 1 - matcher.alike, "distance")
    return sorted((rows for rows in by_sku(groups, np.arange(len(groups))) if len(rows) > 1), key=len, reverse=True)
