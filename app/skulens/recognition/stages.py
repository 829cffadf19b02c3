"""The basic stages. A stage is a function that takes a batch of queries and their context, and updates the queries."""

from collections.abc import Sequence

import numpy as np

from skulens.matching.confidence import NO_EVIDENCE, Evidence
from skulens.matching.matcher import Reason, Status
from skulens.matching.second_look.appearance import describe
from skulens.matching.second_look.gallery import Probe
from skulens.matching.second_look.reranker import contenders
from skulens.matching.shortlist import RIVALS
from skulens.recognition.query import Context, Query

ENOUGH_PHOTOS = 3  # of a SKU

_RIVAL_SHARE = 0.3  # of the doubt in the first SKU. If the second holds this much, the crop lies between the two


def embed(queries: Sequence[Query], context: Context) -> None:
    """Embed the crop of each query that has not brought its embedding. A scan's items let lookups go first."""
    crops = {query: query.crop for query in queries if query.crop is not None and not query.embedding.size}
    if crops:
        assert context.encoder
        embeddings = context.encoder.embed(crops.values(), background=all(query.box for query in crops))
        for query, embedding in zip(crops, embeddings, strict=True):
            query.embedding = embedding


def retrieve(queries: Sequence[Query], context: Context) -> None:
    """Shortlist the best SKUs for each query: at least `RIVALS`, so that its confidence does not depend on `k`."""
    embeddings = np.array([query.embedding for query in queries])
    shortlists = context.search(embeddings, max(context.k, RIVALS), context.assortment)
    for query, shortlist in zip(queries, shortlists, strict=True):
        query.shortlist = shortlist


def look_again(queries: Sequence[Query], context: Context) -> None:
    """Score each query's pixels against those of its first SKU, and of the rivals that could overtake that."""
    for query in queries:
        if context.gallery and query.shortlist.rivals:
            if query.probe is None and query.crop is not None:
                query.probe = Probe(describe(query.crop))
            if query.probe:
                query.scores = context.gallery.score(query.probe, contenders(query.shortlist.rivals))


def rerank(queries: Sequence[Query], context: Context) -> None:
    """Order each query's SKUs by both looks."""
    for query in queries:
        if context.matcher.reranker and query.scores:
            query.shortlist = context.matcher.reranker.rerank(query.shortlist, query.scores)


def gather_evidence(queries: Sequence[Query], context: Context) -> None:
    """Describe each query's rivals, in their final order, as the confidence model reads them."""
    for query in queries:
        if rivals := query.shortlist.rivals:
            first, *second = (query.shortlist.profiles[rival.sku] for rival in rivals[:2])
            similarity = (first.centroid * second[0].centroid).sum(dtype=np.float64) if second else np.nan
            logits = [*(rival.logit for rival in rivals), *[np.nan] * (RIVALS - len(rivals))]
            scores = query.scores.get(rivals[0].sku, NO_EVIDENCE.scores[0])
            row = logits, first.cohesion, similarity, (1 / first.references, first.only_packshots), scores
            query.evidence = Evidence(*(np.array([each], np.float64) for each in row))


def estimate(queries: Sequence[Query], context: Context) -> None:
    """Give each query the probability of each rival, and of none of them."""
    for query in queries:
        if query.shortlist.rivals:
            (probabilities,) = context.matcher.confidence_for(query.evidence).probabilities(query.evidence)
            query.probabilities = np.append(probabilities[: len(query.shortlist.rivals)], probabilities[-1])


def judge(queries: Sequence[Query], context: Context) -> None:
    """Give each query its status and its confidences."""
    for query in queries:
        threshold = context.matcher.confidence_for(query.evidence).threshold(context.precision)
        query.verdict = context.matcher.judge(query.shortlist, query.probabilities, threshold)


def explain(queries: Sequence[Query], context: Context) -> None:
    """Give a reason to each verdict that is not a match, and has none yet."""
    for query in queries:
        if query.verdict.status != Status.MATCH and query.verdict.reason is None:
            query.verdict = query.verdict._replace(reason=_reason(query))


def _reason(query: Query) -> Reason:
    candidates, rivals, confidences = query.shortlist.candidates, query.shortlist.rivals, query.verdict.confidences
    is_unknown = query.verdict.status == Status.UNKNOWN
    if not candidates:
        return Reason.NO_CANDIDATES
    if is_unknown and query.shortlist.assortment_share < 1 and rivals[0].sku != candidates[0].sku:
        return Reason.OUTSIDE_ASSORTMENT
    if query.flaw:
        return Reason(query.flaw)
    if is_unknown:
        return Reason.UNLIKE
    if len(confidences) > 1 and confidences[1] >= _RIVAL_SHARE * (1 - confidences[0]):
        return Reason.LOOKALIKES
    profile = query.shortlist.profiles.get(candidates[0].sku)
    is_new = profile and (profile.only_packshots or profile.references < ENOUGH_PHOTOS)
    return Reason.FEW_PICTURES if is_new else Reason.NOT_CLOSE
