"""Clusters of crops that probably show one product, for the review queue."""

import numpy as np

from skulens.matching.matcher import Matcher
from skulens.matching.references import Floats, Ids, group_rows


def cluster(matcher: Matcher, vectors: Floats) -> list[Ids]:
    """Cluster embeddings by average linkage, and return the rows of each cluster of two or more, the largest first."""
    from scipy.cluster.hierarchy import fcluster, linkage  # most API processes never need it

    if len(vectors) < 2:
        return []
    vectors = matcher.ranker.metric.transform(vectors)
    distances = np.concatenate([row[i:] for i, row in enumerate(1 - vectors @ vectors.T, 1)]).clip(min=0)
    labels = fcluster(linkage(distances, "average"), 1 - matcher.cluster_cosine, "distance")
    return sorted((rows for rows in group_rows(labels, np.arange(len(labels))) if len(rows) > 1), key=len, reverse=True)
