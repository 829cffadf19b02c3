"""The stage in which a scan's items pool their evidence with the look-alikes that touch them."""

from collections.abc import Sequence

import numpy as np

from skulens.matching.confidence import sigmoid
from skulens.matching.references import Floats
from skulens.recognition.query import Context, Query
from skulens.shelf.neighbours import adjacent

_FLOOR = 0.003  # added to each probability, so that no one neighbour can rule a SKU out
_INDEPENDENCE = 0.15  # n facings count for n to this power. They share their light, their blur and their references
_PLAUSIBLE = 0.1  # of the probability of an item's first SKU


def use_neighbours(queries: Sequence[Query], context: Context) -> None:
    """Replace each item's probabilities by a weighted geometric mean of its own and its neighbours'.

    Facings of one product stand together, so a hidden or blurred one gains from the rest. A neighbour counts by how
    alike the two look, and only if its first SKU is plausible for the item. So a lone product in a block keeps its own.
    """
    items = [query for query in queries if query.box and query.scores]
    if len(items) < 2 or not context.matcher.reranked_confidence:
        return
    weights = _likeness(items, context) * adjacent(np.array([query.box for query in items]))
    skus = [[rival.sku for rival in query.shortlist.rivals] for query in items]
    beliefs = [
        dict(zip(own, query.probabilities.tolist(), strict=False)) for own, query in zip(skus, items, strict=True)
    ]
    nones = [float(query.probabilities[-1]) for query in items]
    for i, query in enumerate(items):
        least = _PLAUSIBLE * beliefs[i][skus[i][0]]
        others = [j for j in np.flatnonzero(weights[i]).tolist() if beliefs[i].get(skus[j][0], 0) > least]
        if others:
            rows = [[*(beliefs[j].get(sku, 0) for sku in skus[i]), nones[j]] for j in (i, *others)]
            query.revise(_pool(np.array(rows), np.array([1, *weights[i, others]])))


def _likeness(items: Sequence[Query], context: Context) -> Floats:
    """Return how much each item counts for each other: the cubed probability that two neighbours are one product."""
    assert context.gallery
    embeddings = context.matcher.ranker.metric.transform(np.array([query.embedding for query in items]))
    colours = context.gallery.colours([query.probe.appearance for query in items if query.probe])
    excess = embeddings @ embeddings.T - context.matcher.cluster_cosine
    return sigmoid(3.5 * excess + 6 * (colours @ colours.T) - 2.5) ** 3


def _pool(probabilities: Floats, weights: Floats) -> Floats:
    """Return the weighted geometric mean of some rows of probabilities, a little sharper for their number."""
    power = weights.sum() ** _INDEPENDENCE
    pooled = (np.exp(power * np.average(np.log(probabilities + _FLOOR), 0, weights)) - _FLOOR**power).clip(min=1e-12)
    return np.asarray(pooled / pooled.sum())
