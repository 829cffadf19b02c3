"""Shares with their 95% intervals."""

import numpy as np
from numpy.typing import ArrayLike


def with_interval(parts: ArrayLike, wholes: ArrayLike) -> str:
    """Return the share that the sum of `parts` is of the sum of `wholes`, in percent, with a bootstrap interval.

    Each entry is one cluster, such as a SKU or a photo. Mistakes come by the cluster, so clusters are resampled whole.
    """
    parts, wholes = np.asarray(parts, float), np.asarray(wholes, float)
    if not wholes.sum():
        return "none"
    parts, wholes = parts[wholes > 0], wholes[wholes > 0]
    samples = np.random.default_rng(0).integers(len(parts), size=(2_000, len(parts)))
    low, high = np.percentile(100 * parts[samples].sum(axis=1) / wholes[samples].sum(axis=1), [2.5, 97.5])
    return f"{100 * parts.sum() / wholes.sum():.1f} ({low:.0f} to {high:.0f})"
