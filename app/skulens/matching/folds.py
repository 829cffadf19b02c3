"""Dividing the store photos, so that each part can be looked up among the rest as a new day's crops would be."""

import numpy as np

from skulens.matching.references import Flags, Ids, References, by_sku

FOLDS = 5

_MOST_TO_PAIR = 1_000  # of a SKU


def folds_of(references: References) -> Ids:
    """A fold for each store photo, and -1 for a packshot. A photo's crops stay together.

    A picture that shares its photo with no other may still be one of a burst, or a copy. So two such pictures of a SKU
    stay together if each is the other's nearest.
    """
    groups = np.unique(references.groups, return_inverse=True)[1]
    chance = np.random.default_rng(0)
    folds = (chance.permutation(groups.max(initial=0) + 1) % FOLDS)[groups]
    for own in by_sku(references.skus, np.flatnonzero(ungrouped(references) & ~references.packshot)):
        own = chance.permutation(own)[:_MOST_TO_PAIR]
        leaders = np.arange(len(own))
        if len(own) > 3:  # or a pair would be most of the SKU
            vectors = references.vectors[own].astype(np.float32)
            nearest = (vectors @ vectors.T - 2 * np.eye(len(own))).argmax(axis=1)
            leaders = np.where(nearest[nearest] == leaders, np.minimum(nearest, leaders), leaders)
        folds[own] = (np.unique(leaders, return_inverse=True)[1] + chance.integers(FOLDS)) % FOLDS
    return np.where(references.packshot, -1, folds)


def ungrouped(references: References) -> Flags:
    _, groups, sizes = np.unique(references.groups, return_inverse=True, return_counts=True)
    return np.asarray(sizes[groups] == 1)
