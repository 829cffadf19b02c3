"""Held-out store photos, run through the pipeline against the other references and metrics fitted without them."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from skulens.matching.calibration.bias_fit import cut_down
from skulens.matching.calibration.folds import FOLDS, Folds
from skulens.matching.calibration.held_out_index import HeldOutIndex
from skulens.matching.cascade import is_near_packshots
from skulens.matching.confidence import Evidence, concatenate
from skulens.matching.matcher import Matcher
from skulens.matching.references import Flags, Ids, group_rows
from skulens.matching.second_look.gallery import Gallery, Probe
from skulens.matching.shortlist import RIVALS
from skulens.recognition.colours import Colours
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Context, Query
from skulens.recognition.stages import estimate, rerank

_MAX_SIMULATED = 2_000  # photos that are looked up as strangers, and as newcomers


class Role(enum.IntEnum):
    """How a held-out photo is looked up."""

    KNOWN = 0  # in the catalogue as it is
    STRANGER = 1  # with its SKU taken out of the catalogue and of the metrics
    NEWCOMER = 2  # with its SKU cut down to its packshots or a few photos, and taken out of the metrics
    ESTABLISHED = 3  # with its SKU whole, beside those newcomers


class Trial(NamedTuple):
    """One lookup of a held-out photo, up to the point where the second look has its scores."""

    row: int  # the photo's row among the references
    role: Role
    query: Query


class HeldOutResults(NamedTuple):
    """What the pipeline found. Each field has a row for each trial."""

    rows: Ids
    roles: Ids
    ranked: Ids  # the `RIVALS` best SKUs, padded with -1
    evidence: Evidence
    near_packshots: Flags

    def select(self, chosen: Flags) -> "HeldOutResults":
        """Return the results of some of the trials."""
        evidence = Evidence(*(each[chosen] for each in self.evidence))
        return HeldOutResults(
            self.rows[chosen], self.roles[chosen], self.ranked[chosen], evidence, self.near_packshots[chosen]
        )


class CrossValidator:
    """Looks up held-out photos with `matcher`, whose metrics are fitted anew for each split.

    A photo is searched among all references but those of its own scene, so among nearly as many as a lookup is.
    """

    def __init__(self, folds: Folds, matcher: Matcher, colours: Colours | None) -> None:
        self._folds, self._matcher, self._colours = folds, matcher, colours
        self.own_cosines: list[float] = []  # of each known photo, to its own SKU's centroid

    def known(self, splits: Iterable[tuple[Ids, Ids]], progress: Callable[[float], None]) -> list[Trial]:
        """Look up each split's held-out rows, with metrics that are fitted to its training rows."""
        splits, trials = list(splits), list[Trial]()
        for i, (train, held_out) in enumerate(splits):
            progress(i / len(splits))
            index, found = self._look_up(train, np.arange(len(self._folds.references)), held_out, Role.KNOWN)
            trials += found
            for row, crop in zip(held_out.tolist(), index.transform(held_out), strict=True):
                self.own_cosines.append(float(index.profile(row, self._folds.references.skus[row]).centroid @ crop))
        return trials

    def simulated(self, progress: Callable[[float], None]) -> list[Trial]:
        """Look up the photos of a fifth of the SKUs at a time as strangers and as newcomers, and others beside them."""
        folds, skus, rng = self._folds, self._folds.references.skus, np.random.default_rng(0)
        turns, trials, remaining = rng.permutation(len(folds.counts)) % FOLDS, list[Trial](), _MAX_SIMULATED
        for turn in range(FOLDS):
            progress(turn / FOLDS)
            is_chosen = ((turns == turn) & folds.has_queries)[skus]
            photos = rng.permutation(np.flatnonzero(is_chosen & folds.is_findable))[:remaining]
            if not len(photos):
                continue
            remaining, rest = remaining - len(photos), np.flatnonzero(~is_chosen)
            trials += self._look_up(rest, np.arange(len(skus)), photos, Role.STRANGER)[1]

            kept = [cut_down(folds.references, own, rng) for own in group_rows(skus, np.flatnonzero(is_chosen))]
            catalogue, in_fold = np.sort(np.concatenate([rest, *kept])), folds.fold[rest] == turn
            new = np.setdiff1d(photos, catalogue)
            established = rng.permutation(rest[in_fold & folds.is_findable[rest]])[: len(new) // 2]
            _, found = self._look_up(rest[~in_fold], catalogue, np.concatenate([new, established]), Role.ESTABLISHED)
            trials += [each._replace(role=Role.NEWCOMER) if is_chosen[each.row] else each for each in found]
        return trials

    def _look_up(self, train: Ids, catalogue: Ids, rows: Ids, role: Role) -> tuple[HeldOutIndex, list[Trial]]:
        """Fit the metrics to the `train` rows, and look up `rows` among the `catalogue` rows.

        The pipeline stops before the first stage that needs something which is still to be fitted.
        """
        ranker, gallery = self._folds.refit(self._matcher.ranker, train), None
        probes: Mapping[int, Probe] = {}
        if self._colours:
            gallery = Gallery(self._colours.read, self._colours.fit_metric(train))
            probes = self._colours.probes(rows.tolist())
        index, vectors = HeldOutIndex(self._folds, ranker, catalogue), self._folds.references.vectors
        trials = [Trial(row, role, Query(embedding=vectors[row], probe=probes.get(row))) for row in rows.tolist()]
        search = partial(index.search, rows=rows, as_strangers=role == Role.STRANGER)
        context = Context(search=search, matcher=replace(self._matcher, ranker=ranker), gallery=gallery)
        recognise([each.query for each in trials], context, stop_before=rerank)
        return index, trials


def finish(trials: Sequence[Trial], matcher: Matcher) -> HeldOutResults:
    """Run copies of the trials' queries on with `matcher`, until they need the confidence that is being fitted."""
    queries = [replace(each.query, scores=each.query.scores if matcher.reranker else {}) for each in trials]
    recognise(queries, Context(search=lambda *_: (), matcher=matcher), start_at=rerank, stop_before=estimate)
    ranked = np.array([([rival.sku for rival in each.shortlist.rivals] + [-1] * RIVALS)[:RIVALS] for each in queries])
    rows, roles = np.array([(each.row, each.role) for each in trials]).T
    evidence = concatenate(*(query.evidence for query in queries))
    return HeldOutResults(
        rows, roles, ranked, evidence, np.array([is_near_packshots(each.shortlist) for each in queries])
    )
