"""An exact search for held-out references, each among all the others but those of its own scene."""

from collections.abc import Iterable, Sequence

import numpy as np

from skulens.matching.calibration.folds import Folds
from skulens.matching.ranker import Ranker, cohesion, rank
from skulens.matching.references import Floats, Ids, group_rows, l2_normalise
from skulens.matching.second_look.reranker import CONTENDERS, contenders
from skulens.matching.shortlist import NEAREST, RIVALS, Candidate, Profile, Shortlist

_SPARE = 4  # SKUs beyond `RIVALS`, to take the places of those that lose a reference to the scene
# A photo with no group may come from the same visit as others, of its own SKU and of the SKUs that stand beside it.
# So each SKU loses this many of its nearest such photos, but no more than a quarter.
_SAME_VISIT = 2
_CACHED_SKUS = 512


class HeldOutIndex:
    """A search of the `catalogue` rows of some folds. A reference's id is its row.

    A SKU's bias and `Profile.references` go by all of its rows. Counting only those outside the scene would leak which
    SKU is the right one.
    """

    def __init__(self, folds: Folds, ranker: Ranker, catalogue: Ids) -> None:
        self._folds, self._ranker, self._catalogue, references = folds, ranker, catalogue, folds.references
        self._rows = {int(references.skus[own[0]]): own for own in group_rows(references.skus, catalogue)}
        self._vectors: dict[int, Floats] = {}  # by SKU, in the metric's space

    def search(
        self, crops: Floats, k: int, among: Ids | None, *, rows: Ids | None = None, as_strangers: bool = False
    ) -> Sequence[Shortlist]:
        """Return each embedding's `RIVALS` best SKUs, whatever `k` and `among` are.

        If the crops are references, `rows` says which. A stranger's shortlist leaves out its own SKU.
        """
        ranking = rank(self._ranker, self._folds.references, self._catalogue, crops, RIVALS + _SPARE)
        shortlists = []
        for i, crop in enumerate(self._ranker.metric.transform(crops)):
            row = None if rows is None else int(rows[i])
            absent = self._folds.references.skus[row] if as_strangers else -1
            listed = zip(ranking.skus[i].tolist(), ranking.logits[i].tolist(), strict=True)
            rivals = self._rivals(crop, row, [Candidate(sku, logit, ()) for sku, logit in listed if sku != absent])
            profiles = _Profiles(self, row)
            if row is not None:  # these will be asked for, and their vectors are at hand now
                profiles.update({each.sku: self.profile(row, each.sku) for each in contenders(rivals)})
            shortlists.append(Shortlist(rivals, rivals, profiles))
        return shortlists

    def transform(self, rows: Ids) -> Floats:
        """Return some references' vectors in the metric's space."""
        return self._ranker.metric.transform(self._folds.references.vectors[rows])

    def profile(self, row: int | None, sku: int) -> Profile:
        """Return a SKU's profile without a held-out row's scene."""
        references, every, (own, vectors) = self._folds.references, self._rows[sku], self._visible(row, sku)
        centroid, only_packshots = l2_normalise(vectors.sum(axis=0)), bool(references.packshot[every].all())
        return Profile(cohesion(references.vectors[own]), centroid, len(every), only_packshots)

    def _rivals(self, crop: Floats, row: int | None, listed: list[Candidate]) -> list[Candidate]:
        """Rank the SKUs again without the row's scene. Only those that may get a second look name their references."""
        if row is None:
            return listed[:RIVALS]
        skus = self._folds.references.skus
        in_scene, is_guessed = set(skus[self._folds.group_of(row)].tolist()), self._folds.is_ungrouped[row]
        self._load(each.sku for each in (listed if is_guessed else listed[:CONTENDERS]))
        scored = [self._score(crop, row, each.sku) if is_guessed or each.sku in in_scene else each for each in listed]
        rivals = sorted(filter(None, scored), key=lambda each: -each.logit)[:RIVALS]
        named = [each if each.nearest else self._score(crop, row, each.sku) for each in rivals[:CONTENDERS]]
        return [*filter(None, named), *rivals[CONTENDERS:]]

    def _score(self, crop: Floats, row: int, sku: int) -> Candidate | None:
        """Score a SKU on its references outside the row's scene, or return None if it has none."""
        every, (own, vectors) = self._rows[sku], self._visible(row, sku)
        if not len(own):
            return None
        if self._folds.is_ungrouped[row]:
            unknown = np.flatnonzero(self._folds.is_ungrouped[own])
            suspects = unknown[np.argsort(-vectors[unknown] @ crop)[: min(len(unknown) // 4, _SAME_VISIT)]]
            own, vectors = np.delete(own, suspects), np.delete(vectors, suspects, axis=0)
        cosines, bias = vectors @ crop, self._ranker.bias(len(every), self._folds.references.packshot[every].all())
        logit = self._ranker.logit(cosines.max(), l2_normalise(vectors.sum(axis=0)) @ crop, bias)
        return Candidate(sku, float(logit), own[np.argsort(-cosines)[:NEAREST]].tolist())

    def _visible(self, row: int | None, sku: int) -> tuple[Ids, Floats]:
        """Return a SKU's rows outside a held-out row's scene, and their vectors in the metric's space."""
        is_visible = slice(None) if row is None else ~self._folds.shares_scene(row, self._rows[sku])
        self._load([sku])
        return self._rows[sku][is_visible], self._vectors[sku][is_visible]

    def _load(self, skus: Iterable[int]) -> None:
        """Cache some SKUs' vectors. One product for all of them is several times as fast as one for each."""
        if missing := [sku for sku in skus if sku not in self._vectors]:
            if len(self._vectors) > _CACHED_SKUS:
                self._vectors = dict(list(self._vectors.items())[_CACHED_SKUS // 2 :])
            rows = [self._rows[sku] for sku in missing]
            vectors = np.split(
                self.transform(np.concatenate(rows)), np.cumsum([len(own) for own in rows[:-1]], dtype=int)
            )
            self._vectors.update(zip(missing, vectors, strict=True))


class _Profiles(dict[int, Profile]):
    """One shortlist's profiles. Each is computed only when a stage asks, as all would take too long."""

    def __init__(self, index: HeldOutIndex, row: int | None) -> None:
        self._index, self._row = index, row

    def __missing__(self, sku: int) -> Profile:
        self[sku] = self._index.profile(self._row, sku)
        return self[sku]
