"""Dividing the store photos, so that each part can be looked up among the rest as a new day's crops would be."""

import numpy as np

from skulens.matching.ranker import agreement
from skulens.matching.references import Flags, Ids, References, by_sku

FOLDS = 5

_MOST_TO_COMPARE = 2_000  # of a SKU
_COPY = 0.06  # of the usual distance between two references


def folds_of(references: References) -> Ids:
    """A fold for each store photo, and -1 for a packshot. A photo's crops stay together, and so do near copies.

    A picture that shares its photo with no other may still share its scene. So two such pictures of a SKU stay together
    if each is the other's nearest.
    """
    groups, alone = np.unique(references.groups, return_inverse=True)[1], ungrouped(references)
    rng = np.random.default_rng(0)
    folds = (rng.permutation(groups.max(initial=0) + 1) % FOLDS)[groups]
    copy = 1 - _COPY * (1 - agreement(references.vectors[:: len(groups) // 1_000 + 1]))
    for own in by_sku(references.skus, np.flatnonzero(~references.packshot)):
        own = rng.permutation(own)[:_MOST_TO_COMPARE]
        vectors = references.vectors[own].astype(np.float32)
        cosines, rows = vectors @ vectors.T, np.arange(len(own))
        linked, nearest = cosines >= copy, (cosines - 2 * np.eye(len(own))).argmax(axis=1)
        if len(own) > 3:  # or a pair would be most of the SKU
            linked[rows, nearest] |= (nearest[nearest] == rows) & alone[own] & alone[own[nearest]]
        leaders = _leaders(linked)
        in_turn = (np.unique(leaders, return_inverse=True)[1] + rng.integers(FOLDS)) % FOLDS
        folds[own] = np.where(alone[own[leaders]], in_turn, folds[own[leaders]])
    return np.where(references.packshot, -1, folds)


def _leaders(linked: Flags) -> Ids:
    """For each row, the first that it is linked to, directly or through others."""
    leaders = np.arange(len(linked))
    while not np.array_equal(leaders, earlier := np.where(linked, leaders, leaders[:, None]).min(axis=1)):
        leaders = earlier[earlier]
    return leaders


def ungrouped(references: References) -> Flags:
    _, groups, sizes = np.unique(references.groups, return_inverse=True, return_counts=True)
    return np.asarray(sizes[groups] == 1)
