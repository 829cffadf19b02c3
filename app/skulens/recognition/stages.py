"""The basic stages. A stage is a function that takes a batch of queries and their context, and updates the queries."""

from collections.abc import Sequence

import numpy as np

from skulens.matching.confidence import Evidence
from skulens.matching.shortlist import RIVALS
from skulens.recognition.query import Context, Query


def embed(queries: Sequence[Query], context: Context) -> None:
    """Embed each query's crop. One without a crop has brought its embedding."""
    crops = {query: query.crop for query in queries if query.crop is not None}
    if crops:
        assert context.encoder
        for query, embedding in zip(crops, context.encoder.embed(crops.values()), strict=True):
            query.embedding = embedding


def retrieve(queries: Sequence[Query], context: Context) -> None:
    """Shortlist the best SKUs for each query: at least `RIVALS`, so that its confidence does not depend on `k`."""
    embeddings = np.array([query.embedding for query in queries])
    shortlists = context.search(embeddings, max(context.k, RIVALS), context.assortment)
    for query, shortlist in zip(queries, shortlists, strict=True):
        query.shortlist = shortlist


def gather_evidence(queries: Sequence[Query], context: Context) -> None:
    """Describe each query's rivals, in their final order, as the confidence model reads them."""
    for query in queries:
        rivals, logits = query.shortlist.rivals, np.full((1, RIVALS), np.nan)
        logits[0, : len(rivals)] = [rival.logit for rival in rivals]
        top2 = [query.shortlist.profiles[rival.sku] for rival in rivals[:2]]
        similarity = (top2[0].centroid * top2[1].centroid).sum(dtype=np.float64) if len(top2) == 2 else np.nan
        query.evidence = Evidence(logits, np.array([top2[0].cohesion if top2 else np.nan]), np.array([similarity]))


def judge(queries: Sequence[Query], context: Context) -> None:
    """Give each query its status and its confidences."""
    for query in queries:
        query.verdict = context.matcher.judge(query.shortlist, query.evidence, context.precision)
