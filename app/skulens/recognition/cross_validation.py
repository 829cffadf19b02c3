"""Held-out store photos, run through the pipeline against the other references and a metric fitted without them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from skulens.matching.calibration.folds import Folds
from skulens.matching.confidence import Evidence, concatenate
from skulens.matching.matcher import Matcher
from skulens.matching.ranker import Ranker, Ranking, cohesion
from skulens.matching.references import Floats, Ids, group_rows, l2_normalise
from skulens.matching.shortlist import RIVALS, Candidate, Profile, Shortlist
from skulens.recognition.pipeline import recognise_embeddings
from skulens.recognition.query import Context, Query
from skulens.recognition.stages import judge


class HeldOutResults(NamedTuple):
    """What the pipeline found. Each field has a row for each held-out photo."""

    rows: Ids  # the photo's row among the references
    ranked: Ids  # its `RIVALS` best SKUs, padded with -1
    own_cosine: Floats  # its cosine to its own SKU's centroid
    known: Evidence  # with its own SKU in the catalogue
    stranger: Evidence  # as it would be if that SKU were not


class CrossValidator:
    """Looks up held-out photos with `matcher`, whose metric is fitted anew for each split."""

    def __init__(self, folds: Folds, matcher: Matcher) -> None:
        self._folds = folds
        self._matcher = matcher

    def run(
        self, splits: Iterable[tuple[Ids, Ids]], progress: Callable[[float], None] = lambda _: None
    ) -> HeldOutResults:
        """Look up each split's held-out rows among its training rows, once as known products and once as strangers."""
        splits, known, strangers, own_cosines = list(splits), list[Query](), list[Query](), []
        for i, (train, held_out) in enumerate(splits):
            progress(i / len(splits))
            ranker = self._folds.refit(self._matcher.ranker, train)
            index, photos = _ExactIndex(self._folds, ranker, train), self._folds.references[held_out]
            # The pipeline stops before `judge`, which needs the confidence that is being fitted.
            context = Context(search=index.search, matcher=replace(self._matcher, ranker=ranker))
            known += recognise_embeddings(photos.vectors, context, stop_before=judge)
            context = replace(context, search=partial(index.search, without=photos.skus))
            strangers += recognise_embeddings(photos.vectors, context, stop_before=judge)
            centroids = [index[sku].centroid for sku in photos.skus.tolist()]
            own_cosines.append((ranker.metric.transform(photos.vectors) * centroids).sum(axis=1))
        ranked = np.array([([rival.sku for rival in each.shortlist.rivals] + [-1] * RIVALS)[:RIVALS] for each in known])
        evidence = (concatenate(*(query.evidence for query in queries)) for queries in (known, strangers))
        rows = np.concatenate([held_out for _, held_out in splits])
        return HeldOutResults(rows, ranked, np.concatenate(own_cosines), *evidence)


class _ExactIndex(dict[int, Profile]):
    """An exact search of one split's training rows.

    It is also its shortlists' `profiles`, and computes each only when a stage asks, as all would take too long.
    """

    def __init__(self, folds: Folds, ranker: Ranker, train: Ids) -> None:
        self._folds, self._ranker, self._train = folds, ranker, train
        self._rows = {int(folds.references.skus[own[0]]): own for own in group_rows(folds.references.skus, train)}
        self._rankings: dict[bytes, Ranking] = {}  # both lookups of a photo need the same one, and it is costly

    def __missing__(self, sku: int) -> Profile:
        vectors = self._folds.references.vectors[self._rows[sku]]
        self[sku] = Profile(cohesion(vectors), l2_normalise(self._ranker.metric.transform(vectors).sum(axis=0)))
        return self[sku]

    def search(self, crops: Floats, k: int, among: Ids | None, *, without: Ids | None = None) -> Sequence[Shortlist]:
        """Return each embedding's `RIVALS` best SKUs, leaving out the one that `without` gives for it."""
        key = crops.tobytes()
        if key not in self._rankings:
            self._rankings[key] = self._folds.rank(self._ranker, self._train, crops, self._folds.mean_counts)
        shortlists = []
        for i, (skus, logits) in enumerate(zip(*self._rankings[key], strict=True)):
            listed = (skus >= 0) & (skus != (-1 if without is None else without[i]))
            rivals = [Candidate(int(sku), logit, -1) for sku, logit in zip(skus[listed], logits[listed], strict=True)]
            shortlists.append(Shortlist(rivals[:RIVALS], rivals[:RIVALS], self))
        return shortlists
