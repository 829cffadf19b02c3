"""A catalogue's references as arrays, and the array types that the package shares."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class References:
    """Embedded references. Each field has one row for each reference."""

    vectors: Floats  # as the encoder gave them, before any metric
    skus: Ids
    packshot: Flags
    stated: Flags  # whether a user gave its kind; if not, `packshot` is a guess
    groups: Ids  # shared by the crops of one photo

    def __len__(self) -> int:
        return len(self.skus)

    def __getitem__(self, rows: Ids | Flags) -> Self:
        return type(self)(**{each.name: getattr(self, each.name)[rows] for each in fields(self)})


def group_rows(labels: Ids, rows: Ids) -> list[Ids]:
    """Split `rows` into one array for each of their labels, in the order of the labels."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1) if len(rows) else []


def l2_normalise(vectors: Floats) -> Floats:
    """Scale each vector to unit length, along the last axis."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
