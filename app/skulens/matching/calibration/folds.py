"""Folds of the store photos, each of which can be looked up among the rest as a new day's crops would be."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from skulens.matching.metric import fit_metric
from skulens.matching.ranker import Ranker, Ranking, cohesion, rank
from skulens.matching.references import Flags, Floats, Ids, References, group_rows
from skulens.matching.shortlist import RIVALS

FOLDS = 5

_MAX_COMPARED = 2_000  # references of one SKU
_NEAR_COPY = 0.06  # as a share of the mean distance between two references


class Folds:
    """A catalogue, split for cross-validation. Its SKUs must be numbered from 0, and its references' kinds settled.

    A photo's *scene* is the references that would flatter its lookup: those of its group, and those linked to it.
    """

    def __init__(self, references: References, unlabelled: Floats) -> None:
        self.references, self._unlabelled = references, unlabelled
        self.fold, self._links = _assign(references)
        self._groups = np.unique(references.groups, return_inverse=True)[1]
        self._by_group = group_rows(self._groups, np.arange(len(references)))
        self.is_ungrouped = is_ungrouped(references) & ~references.packshot
        self.counts = np.bincount(references.skus)  # of each SKU's references
        # By SKU, its references in an average fold. Real counts would leak the label through the few-shot bias.
        self.mean_counts = np.maximum(self.counts * (1 - 1 / FOLDS), 1)
        self.is_findable = np.zeros(len(references), bool)  # whether each reference is ever held out
        for _, held_out in self.splits(len(references)):
            self.is_findable[held_out] = True
        self.has_queries = np.bincount(references.skus, self.is_findable) > 0  # by SKU

    def with_vectors(self, vectors: Floats) -> Self:
        """Return the same folds with another encoder's embeddings, so that the two meet the same trials."""
        other = copy(self)
        other.references, other._unlabelled = replace(self.references, vectors=vectors), vectors[:0]
        return other

    def group_of(self, row: int) -> Ids:
        """Return the rows of a reference's group, its own too. The rest of its scene is of its own SKU."""
        return self._by_group[int(self._groups[row])]

    def shares_scene(self, row: int, others: Ids) -> Flags:
        """Return whether each of `others` is in a reference's scene. One of its own SKU must be in its fold too."""
        in_scene = (self._groups[others] == self._groups[row]) | (self._links[others] == self._links[row])
        is_elsewhere = self.references.skus[others] != self.references.skus[row]
        return np.asarray(in_scene & (is_elsewhere | (self.fold[others] == self.fold[row])))

    def splits(self, max_queries: int) -> Iterator[tuple[Ids, Ids]]:
        """Yield each fold's training rows and held-out rows, until `max_queries` rows have been held out.

        A photo is held out only if its SKU keeps a reference to be found by.
        """
        rng, skus = np.random.default_rng(0), self.references.skus
        for fold in range(FOLDS):
            in_fold = self.fold == fold
            findable = np.flatnonzero(in_fold & np.isin(skus, skus[~in_fold]))
            held_out = np.sort(rng.permutation(findable)[:max_queries])
            if len(held_out):
                yield np.flatnonzero(~in_fold), held_out
            max_queries -= len(held_out)

    def refit(self, ranker: Ranker, train: Ids) -> Ranker:
        """Return `ranker` with a metric that is fitted to the `train` rows alone."""
        return replace(ranker, metric=fit_metric(self.references, train, unlabelled=self._unlabelled, whiten=True))

    def rank(self, ranker: Ranker, train: Ids, crops: Floats, counts: Floats) -> Ranking:
        """Rank the SKUs of the `train` rows for each held-out embedding in `crops`.

        The arrays have `RIVALS + 1` columns, so that enough are left when one SKU is taken out. Where there are fewer
        SKUs, they are padded with -1 and NaN.
        """
        skus, logits = rank(ranker, self.references, train, crops, RIVALS + 1, counts=counts)
        padding = ((0, 0), (0, RIVALS + 1 - skus.shape[1]))
        logits = np.pad(logits.astype(np.float64), padding, constant_values=np.nan)
        return Ranking(np.pad(skus, padding, constant_values=-1), logits)


def assign_folds(references: References) -> Ids:
    """Return a fold for each store photo, and -1 for each packshot, which is never held out.

    References of one group, which were cut from one photo, stay together, and so do near copies. References with no
    group may still come from one visit to a shelf, so two of a SKU stay together if each is the other's nearest.
    """
    return _assign(references)[0]


def _assign(references: References) -> tuple[Ids, Ids]:
    """Return each reference's fold, and a number that it shares with the references that are linked to it."""
    links = np.arange(len(references))
    groups, alone = np.unique(references.groups, return_inverse=True)[1], is_ungrouped(references)
    rng = np.random.default_rng(0)
    folds = (rng.permutation(groups.max(initial=0) + 1) % FOLDS)[groups]
    copy_cosine = 1 - _NEAR_COPY * (1 - cohesion(references.vectors[:: len(groups) // 1_000 + 1]))
    for own in group_rows(references.skus, np.flatnonzero(~references.packshot)):
        own = rng.permutation(own)[:_MAX_COMPARED]
        vectors = references.vectors[own].astype(np.float32)
        # Link the references that must share a fold.
        cosines, rows = vectors @ vectors.T, np.arange(len(own))
        linked, nearest = cosines >= copy_cosine, (cosines - 2 * np.eye(len(own))).argmax(axis=1)
        if len(own) > 3:  # with fewer, a pair would be most of the SKU
            linked[rows, nearest] |= (nearest[nearest] == rows) & alone[own] & alone[own[nearest]]
        # Each linked set takes its first member's fold, or if that has no group, the SKU's next fold in turn.
        roots = _component_roots(linked)
        round_robin = (np.unique(roots, return_inverse=True)[1] + rng.integers(FOLDS)) % FOLDS
        folds[own] = np.where(alone[own[roots]], round_robin, folds[own[roots]])
        links[own] = own[roots]
    return np.where(references.packshot, -1, folds), links


def _component_roots(linked: Flags) -> Ids:
    """Return, for each row of an adjacency matrix, the first row of its connected component."""
    roots = np.arange(len(linked))
    while True:
        lowest = np.where(linked, roots, roots[:, None]).min(axis=1)
        if np.array_equal(roots, lowest):
            return roots
        roots = lowest[lowest]


def is_ungrouped(references: References) -> Flags:
    """Return whether each reference is the only one from its photo."""
    _, groups, sizes = np.unique(references.groups, return_inverse=True, return_counts=True)
    return np.asarray(sizes[groups] == 1)
