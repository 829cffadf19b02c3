"""Held-out store photos, looked up among the other references with a metric that was fitted without them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skulens.matching.calibration.folds import FOLDS
from skulens.matching.confidence import RIVALS, Evidence
from skulens.matching.metric import fit_metric
from skulens.matching.ranker import Ranked, Ranker, agreement, rank
from skulens.matching.references import Floats, Ids, References, by_sku, unit


class Trials(NamedTuple):
    """Each field has an entry for each photo that was looked up."""

    rows: Ids
    ranked: Ids  # its `RIVALS` best SKUs, padded with -1
    typical: Floats  # its cosine to its own SKU's centroid
    known: Evidence
    stranger: Evidence  # as it would be if its own SKU were not in the catalogue


class Examiner:
    """The SKUs of `references` are numbered from 0, and their kinds are settled."""

    def __init__(self, references: References, folds: Ids, unlabelled: Floats) -> None:
        self.references = references
        self._folds = folds
        self._unlabelled = unlabelled
        # What a SKU usually has in a trial. Its real count would give away whose photos are held out.
        self.pictures = np.maximum(np.bincount(references.skus) * (1 - 1 / FOLDS), 1)
        askable = [references.skus[asked] for _, asked in self.splits(len(references))]
        self.askable = np.isin(np.arange(len(self.pictures)), np.concatenate([folds[:0], *askable]))  # by SKU

    def splits(self, most: int) -> Iterator[tuple[Ids, Ids]]:
        """The rows to search and the rows to ask for, fold by fold, until `most` have been asked for."""
        rng, skus = np.random.default_rng(0), self.references.skus
        for fold in range(FOLDS):
            held_out = self._folds == fold
            asked = np.flatnonzero(held_out & np.isin(skus, skus[~held_out]))
            if len(asked := np.sort(rng.permutation(asked)[:most])):
                yield np.flatnonzero(~held_out), asked
            most -= len(asked)

    def rank(self, ranker: Ranker, kept: Ids, asked: Ids, pictures: Floats) -> tuple[Ranker, Ranked]:
        """One more than `RIVALS`, padded with -1 and NaN."""
        ranker = replace(ranker, metric=fit_metric(self.references, kept, unlabelled=self._unlabelled, whiten=True))
        skus, strengths = rank(
            ranker, self.references, kept, self.references.vectors[asked], RIVALS + 1, pictures=pictures
        )
        padding = ((0, 0), (0, RIVALS + 1 - skus.shape[1]))
        strengths = np.pad(strengths.astype(np.float64), padding, constant_values=np.nan)
        return ranker, Ranked(np.pad(skus, padding, constant_values=-1), strengths)

    def examine(self, ranker: Ranker, kept: Ids, asked: Ids) -> Trials:
        ranker, ranked = self.rank(ranker, kept, asked, self.pictures)
        skus = self.references.skus
        order = np.argsort(ranked.skus == skus[asked, None], axis=1, kind="stable")  # its own SKU goes last
        without = ranked.reordered(order)
        centroids, agreements = {-1: np.full(1, np.nan)}, {-1: np.nan}
        for own in by_sku(skus, kept[np.isin(skus[kept], [*ranked.skus[:, :3].flat, *skus[asked]])]):
            vectors, sku = self.references.vectors[own], int(skus[own[0]])
            centroids[sku], agreements[sku] = unit(ranker.metric.transform(vectors).sum(axis=0)), agreement(vectors)

        def evidence(of: Ranked) -> Evidence:
            likeness = [(centroids[first] * centroids[second]).sum() for first, second in of.skus[:, :2]]
            return Evidence(
                of.strengths[:, :RIVALS], np.array([agreements[sku] for sku in of.skus[:, 0]]), np.array(likeness)
            )

        typical = (
            ranker.metric.transform(self.references.vectors[asked]) * [centroids[sku] for sku in skus[asked]]
        ).sum(axis=1)
        return Trials(asked, ranked.skus[:, :RIVALS], typical, evidence(ranked), evidence(without))

    def cross_examine(self, ranker: Ranker, most: int, progress: Callable[[float], None]) -> Trials:
        parts, splits = [], list(self.splits(most))
        for i, (kept, asked) in enumerate(splits):
            progress(i / len(splits))
            parts.append(self.examine(ranker, kept, asked))
        rows, ranked, typical, known, stranger = zip(*parts, strict=True)
        return Trials(
            np.concatenate(rows), np.concatenate(ranked), np.concatenate(typical), joined(*known), joined(*stranger)
        )


def joined(*parts: Evidence) -> Evidence:
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))
