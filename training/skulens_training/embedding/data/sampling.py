"""The sampling of batches. An epoch's batches follow from the seed and the epoch's number alone."""

from collections.abc import Sequence

import numpy as np

from skulens_training.embedding.data.crops import Indices
from skulens_training.embedding.data.folders import Picture


def epoch_batches(labels: Indices, batch_size: int, pictures_per_sku: int | None, *, seed: int, epoch: int) -> Indices:
    """Return the pictures' indices for one epoch, with shape (steps, batch_size).

    No picture comes twice, and those that do not fill a last batch wait for another epoch. With `pictures_per_sku`, a
    SKU's pictures come in runs of at least that many, if it has them.
    """
    rng = np.random.default_rng([seed, epoch])
    order = rng.permutation(len(labels))
    if pictures_per_sku:
        order = order[np.argsort(labels[order], kind="stable")]
        skus = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
        runs = [run for sku in skus for run in np.array_split(sku, max(len(sku) // pictures_per_sku, 1))]
        order = np.concatenate([runs[i] for i in rng.permutation(len(runs))])
    return order[: len(order) - len(order) % batch_size].reshape(-1, batch_size)


def encode_labels(pictures: Sequence[Picture]) -> Indices:
    """Return each picture's SKU as a number, counted from 0 in the order of first appearance."""
    numbers: dict[str | None, int] = {}
    return np.array([numbers.setdefault(picture.sku, len(numbers)) for picture in pictures])
