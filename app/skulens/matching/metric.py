"""The space in which pictures are compared: one linear map, fitted in closed form.

The map centres the embeddings, whitens them by the scatter within SKUs, and projects out the direction from store
photos to packshots. It is the same for references and crops, whatever their kind, so a registered picture is at no
distance from itself. docs/matching.md gives the reasons for each step.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from skulens.matching.references import Flags, Floats, Ids, References, group_rows, l2_normalise

MIN_STORE_PHOTOS = 30
MIN_PACKSHOTS = 4  # with fewer, the domain gap would mostly be what their own products look like

_RIDGE = 0.5  # added to each eigenvalue, as a share of their mean
_PACKSHOT_SCATTER_WEIGHT = 0.5  # how much packshot-to-photo differences count, beside those between photos
_MAX_AXES = 384  # the other directions are left as they are
_MAX_PHOTOS_PER_SKU = 50
_MAX_SAMPLE_VALUES = 15_000_000  # photos times dimensions, which bounds the memory of a fit


def _empty() -> Floats:
    return np.empty(0, np.float32)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A fitted linear map. A step whose array is empty is skipped, so `Metric()` is the encoder's own space."""

    centre: Floats = field(default_factory=_empty)  # the mean of the store photos
    axes: Floats = field(default_factory=_empty)  # (axes, dimension): along these, pictures of one SKU differ most
    shrinkage: Floats = field(default_factory=_empty)  # the share of each axis that whitening takes away
    domain_gap: Floats = field(default_factory=_empty)  # from store photos to packshots, after whitening

    def transform(self, vectors: Floats) -> Floats:
        """Map embeddings to unit vectors in this space, in the precision of `vectors` and at least float32."""
        vectors = self.whiten(vectors)
        if self.domain_gap.size:
            vectors = vectors - np.outer(vectors @ self.domain_gap / self._squared_gap(), self.domain_gap)
        return l2_normalise(vectors)

    def predict_packshots(self, references: References) -> Flags:
        """Return whether each reference is a packshot.

        A kind that the user stated stands. Any other reference is a packshot if it lies more than halfway across the
        domain gap. While that gap is unknown, the guess in `references` stands.
        """
        if not self.domain_gap.size or references.stated.all():
            return references.packshot.copy()
        # Whitening is symmetric, so it can be applied to this one direction in place of every embedding.
        direction = self._shrink(self.domain_gap) / self._squared_gap()
        blocks = (references.vectors[start : start + 10_000] for start in range(0, len(references), 10_000))
        position = np.concatenate([np.vecdot(block, direction) for block in blocks]) - self.centre @ direction
        return np.where(references.stated, references.packshot, position > 0.5)

    def whiten(self, vectors: Floats) -> Floats:
        """Centre the embeddings, and shrink the directions in which pictures of one SKU differ."""
        vectors = vectors.astype(np.promote_types(vectors.dtype, np.float32), copy=False)
        return self._shrink(vectors - self.centre if self.centre.size else vectors)

    def _shrink(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self.axes.T * self.shrinkage) @ self.axes if self.axes.size else vectors

    def _squared_gap(self) -> float:
        return max(float(self.domain_gap @ self.domain_gap), 1e-12)


def fit_metric(references: References, rows: Ids, *, unlabelled: Floats, whiten: bool) -> Metric:
    """Fit a metric to these `rows` of `references`, and to `unlabelled` store photos of any products.

    Each step is fitted only if there are enough pictures for it. A large catalogue is sampled, with a fixed seed.
    """
    vectors, is_packshot = references.vectors, references.packshot
    max_samples = _MAX_SAMPLE_VALUES // vectors.shape[1]
    rng = np.random.default_rng(0)
    skus = group_rows(references.skus, rows)
    photos, packshots, residuals, gaps = (list[Floats]() for _ in range(4))
    # Sample the store photos, each SKU's mean packshot, each photo's offset from its SKU's mean, and each SKU's offset
    # from photos to packshots. SKUs with one picture come last, because they have no offsets.
    for i in sorted(rng.permutation(len(skus)), key=lambda i: len(skus[i]) == 1)[: 2 * max_samples]:
        own = rng.permutation(skus[i])
        in_store = vectors[own[~is_packshot[own]][:_MAX_PHOTOS_PER_SKU]].astype(np.float32)
        if is_packshot[own].any() and len(packshots) < max_samples:
            packshots.append(vectors[own[is_packshot[own]]].mean(axis=0, dtype=np.float32))
            if len(in_store):
                gaps.append(packshots[-1] - in_store.mean(axis=0))
        if len(in_store) and len(photos) < max_samples:
            photos.extend(in_store)
            if len(in_store) > 1:
                residuals.extend(in_store - in_store.mean(axis=0))
    if len(photos) + len(unlabelled) < MIN_STORE_PHOTOS:
        return Metric()

    metric = Metric(centre=np.mean([*photos, *unlabelled], axis=0, dtype=np.float32))
    paired = len(gaps) >= MIN_PACKSHOTS  # enough SKUs have pictures of both kinds
    if whiten and residuals:
        scatter = np.array(residuals) / np.sqrt(len(residuals), dtype=np.float32)
        if paired:
            weight = np.sqrt(_PACKSHOT_SCATTER_WEIGHT / max(len(gaps), MIN_STORE_PHOTOS), dtype=np.float32)
            scatter = np.concatenate([scatter, weight * (gaps - np.mean(gaps, axis=0))])
        metric = _fit_whitening(metric, scatter)
    if len(packshots) >= MIN_PACKSHOTS:
        mean_packshot = metric.centre + np.mean(gaps, axis=0) if paired else np.mean(packshots, axis=0)
        metric = replace(metric, domain_gap=metric.whiten(mean_packshot))
    return metric


def _fit_whitening(metric: Metric, scatter: Floats) -> Metric:
    """Return `metric` with regularised whitening for the within-SKU covariance `scatter.T @ scatter`."""
    count, dimension = scatter.shape
    mean_eigenvalue = float(np.square(scatter).sum()) / dimension
    if not mean_eigenvalue:
        return metric
    use_gram = count < dimension  # the Gram matrix is then the smaller, and has the same eigenvalues
    values, axes = np.linalg.eigh(scatter @ scatter.T if use_gram else scatter.T @ scatter)
    values, axes = values[::-1].clip(min=0) / mean_eigenvalue, axes.T[::-1]
    kept = min(_MAX_AXES, int(np.count_nonzero(values > 1e-3)))
    rest = values[kept:].sum() / max(dimension - kept, 1)
    shrinkage = 1 - np.sqrt((rest + _RIDGE) / (values[:kept] + _RIDGE))
    axes = l2_normalise(axes[:kept] @ scatter if use_gram else axes[:kept])
    return replace(metric, axes=np.ascontiguousarray(axes, np.float32), shrinkage=shrinkage.astype(np.float32))
