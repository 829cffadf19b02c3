"""A catalogue's references as arrays."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class References:
    """Each field has an entry for each reference."""

    vectors: Floats  # as the encoder gave them
    skus: Ids
    packshot: Flags
    stated: Flags  # whether a user gave its kind; if not, `packshot` is a guess
    groups: Ids  # shared by the crops of one photo

    def __len__(self) -> int:
        return len(self.skus)

    def __getitem__(self, rows: Ids | Flags) -> "References":
        return References(**{each.name: getattr(self, each.name)[rows] for each in fields(self)})


def by_sku(skus: Ids, rows: Ids) -> list[Ids]:
    """`rows`, divided by their SKU, in the SKUs' order."""
    rows = rows[np.argsort(skus[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(skus[rows])) + 1) if len(rows) else []


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
