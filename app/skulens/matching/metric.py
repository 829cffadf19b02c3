"""The space in which pictures are compared: one linear map, fitted in closed form. docs/matching.md has the reasons.

It is the same for references and crops, whatever their kind, so a registered picture is at no distance from itself.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from skulens.matching.references import Flags, Floats, Ids, References, by_sku, unit

LEAST_STORE_PHOTOS = 30
LEAST_PACKSHOTS = 4  # the gap of fewer is mostly what their own products look like

_RIDGE = 0.5  # of the mean eigenvalue, added to each
_STUDIO_WEIGHT = 0.5  # of the ways in which packshots differ from photos, beside those in which photos differ
_AXES = 384  # the rest are left as they are
_PHOTOS_OF_A_SKU = 50
_NUMBERS = 15_000_000  # in the sample of photos


def _nothing() -> Floats:
    return np.empty(0, np.float32)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A step whose array is empty is left out, so `Metric()` is the encoder's own space."""

    centre: Floats = field(default_factory=_nothing)  # of store photos
    axes: Floats = field(default_factory=_nothing)  # (axes, dimension): along these, pictures of one SKU differ most
    shrink: Floats = field(default_factory=_nothing)  # the share of each that is taken away
    gap: Floats = field(default_factory=_nothing)  # from store photos to packshots, after those steps; it is removed

    def transform(self, vectors: Floats) -> Floats:
        """Unit vectors, in the precision of `vectors`, and at least float32."""
        vectors = self._whitened(vectors)
        if self.gap.size:
            vectors = vectors - np.outer(self._along_gap(vectors), self.gap)
        return unit(vectors)

    def packshots(self, references: References) -> Flags:
        """Where the kind is not stated, and the gap is known, the embedding overrules the guess."""
        if not self.gap.size or references.stated.all():
            return references.packshot.copy()
        across = self._shrunk(self.gap) / max(float(self.gap @ self.gap), 1e-12)  # as `_along_gap` of the whitened
        blocks = (references.vectors[start : start + 10_000] for start in range(0, len(references), 10_000))
        along = np.concatenate([np.vecdot(block, across) for block in blocks]) - self.centre @ across
        return np.where(references.stated, references.packshot, along > 0.5)

    def _whitened(self, vectors: Floats) -> Floats:
        vectors = vectors.astype(np.promote_types(vectors.dtype, np.float32), copy=False)
        return self._shrunk(vectors - self.centre if self.centre.size else vectors)

    def _shrunk(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self.axes.T * self.shrink) @ self.axes if self.axes.size else vectors

    def _along_gap(self, whitened: Floats) -> Floats:
        return np.asarray(whitened @ self.gap / max(float(self.gap @ self.gap), 1e-12))


def fit_metric(references: References, rows: Ids, *, unlabelled: Floats, whiten: bool) -> Metric:
    """From these `rows` of `references`, and from store photos of any products."""
    vectors, packshot = references.vectors, references.packshot
    room = _NUMBERS // vectors.shape[1]
    rng, skus = np.random.default_rng(0), by_sku(references.skus, rows)
    photos, packshots, scatter, gaps = (list[Floats]() for _ in range(4))
    for i in sorted(rng.permutation(len(skus)), key=lambda i: len(skus[i]) == 1)[: 2 * room]:
        own = rng.permutation(skus[i])
        in_store = vectors[own[~packshot[own]][:_PHOTOS_OF_A_SKU]].astype(np.float32)
        if packshot[own].any() and len(packshots) < room:
            packshots.append(vectors[own[packshot[own]]].mean(axis=0, dtype=np.float32))
            if len(in_store):
                gaps.append(packshots[-1] - in_store.mean(axis=0))
        if len(in_store) and len(photos) < room:
            photos.extend(in_store)
            scatter.extend((in_store - in_store.mean(axis=0))[: None if len(in_store) > 1 else 0])
    if len(photos) + len(unlabelled) < LEAST_STORE_PHOTOS:
        return Metric()

    metric = Metric(centre=np.mean([*photos, *unlabelled], axis=0, dtype=np.float32))
    paired = len(gaps) >= LEAST_PACKSHOTS
    if whiten and scatter:
        differences = np.array(scatter) / np.sqrt(len(scatter), dtype=np.float32)
        if paired:
            weight = np.sqrt(_STUDIO_WEIGHT / max(len(gaps), LEAST_STORE_PHOTOS), dtype=np.float32)
            differences = np.concatenate([differences, weight * (gaps - np.mean(gaps, axis=0))])
        metric = _whitening(metric, differences)
    if len(packshots) >= LEAST_PACKSHOTS:
        typical = metric.centre + np.mean(gaps, axis=0) if paired else np.mean(packshots, axis=0)
        metric = replace(metric, gap=metric._whitened(typical))
    return metric


def _whitening(metric: Metric, differences: Floats) -> Metric:
    count, dimension = differences.shape
    if not (mean := float(np.square(differences).sum()) / dimension):
        return metric
    wide = count < dimension  # then the smaller product has the same eigenvalues
    values, axes = np.linalg.eigh(differences @ differences.T if wide else differences.T @ differences)
    values, axes = values[::-1].clip(min=0) / mean, axes.T[::-1]
    kept = min(_AXES, int(np.count_nonzero(values > 1e-3)))
    rest = values[kept:].sum() / max(dimension - kept, 1)
    shrink = 1 - np.sqrt((rest + _RIDGE) / (values[:kept] + _RIDGE))
    axes = unit(axes[:kept] @ differences if wide else axes[:kept])
    return replace(metric, axes=np.ascontiguousarray(axes, np.float32), shrink=shrink.astype(np.float32))
