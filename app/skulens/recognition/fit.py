"""Calibration from end to end: the best matcher that a catalogue's references can support."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skulens.matching.calibration.confidence_fit import Lookups, fit_confidence
from skulens.matching.calibration.folds import FOLDS, Folds
from skulens.matching.calibration.held_out_index import HeldOutIndex
from skulens.matching.calibration.ranker_fit import Progress, fit_ranker
from skulens.matching.calibration.reranker_fit import fit_reranker_weights
from skulens.matching.calibration.stranger_share import estimate_stranger_share
from skulens.matching.confidence import STRANGER_SHARE, Calibrated, Heuristic, MarginRule, concatenate
from skulens.matching.matcher import Level, Matcher
from skulens.matching.ranker import Ranker
from skulens.matching.references import Flags, Floats, Ids, References
from skulens.matching.second_look.gallery import ReadAppearances
from skulens.matching.second_look.reranker import CONTENDERS, TERMS, Reranker, terms
from skulens.recognition.colours import Colours
from skulens.recognition.cross_validation import CrossValidator, HeldOutResults, Role, Trial, finish
from skulens.recognition.pipeline import recognise_embeddings
from skulens.recognition.query import Context
from skulens.recognition.stages import estimate

MAX_HELD_OUT = 5_000
# The confidence for the level `CENTRED` is the same for every encoder. `benchmarks/fit_rule.py` checks it.
CENTRED_MATCHER = Matcher(confidence=MarginRule(margin_weight=1.3, lead_weight=0.85, intercept=2.8), cluster_cosine=0.6)
_CENTRED_WEIGHTS = (0.35, 0.35, 0.05)  # of its second look


class Fit(NamedTuple):
    level: Level
    matcher: Matcher
    folds: Folds
    colours: Colours | None = None
    results: HeldOutResults | None = None  # of every trial, and only at the level `FITTED`

    @property
    def held_out(self) -> HeldOutResults | None:
        """The results of the photos that were looked up in the catalogue as it is."""
        return self.results and self.results.select(self.results.roles == Role.KNOWN)


def fit_matcher(
    references: References,
    *,
    unlabelled: Floats,
    heuristic: Heuristic,
    appearances: tuple[Ids, ReadAppearances] | None = None,
    stranger_share: float | None = None,
    traffic: Floats | None = None,
    progress: Progress = lambda _: None,
) -> Fit:
    """Fit the ranker, run held-out photos through the pipeline, and fit the rest to what they find.

    `unlabelled` holds embeddings of store photos of any products. `heuristic` is the encoder's default confidence, for
    a catalogue that is too small to fit. `appearances` is the references' ids and what reads them; without it there is
    no second look. If `stranger_share` is not given, it is estimated from `traffic`, the embeddings of a fair sample of
    the crops that are looked up. The same input gives the same fit.
    """
    level, ranker, folds = fit_ranker(references, unlabelled=unlabelled, progress=lambda done: progress(0.2 * done))
    if level == Level.DEFAULTS:
        return Fit(level, Matcher.unfitted(heuristic), folds)
    colours = Colours(folds.references, *appearances) if appearances else None
    if level == Level.CENTRED:
        reranker = Reranker.with_fixed_weights(colours.centring(), _CENTRED_WEIGHTS) if colours else None
        return Fit(level, replace(CENTRED_MATCHER, ranker=ranker, reranker=reranker), folds)
    return cross_validate(folds, ranker, colours, stranger_share, traffic, lambda done: progress(0.2 + 0.8 * done))


def cross_validate(
    folds: Folds,
    ranker: Ranker,
    colours: Colours | None,
    stranger_share: float | None,
    traffic: Floats | None,
    progress: Progress,
    usable: Flags | None = None,
) -> Fit:
    """Return the fit of the level `FITTED`, given its ranker. Only the trials of `usable` references count.

    `fit_matcher` describes the other arguments.
    """
    matcher = replace(CENTRED_MATCHER, ranker=ranker)
    validator = CrossValidator(folds, matcher, colours)
    trials = validator.known(folds.splits(MAX_HELD_OUT), lambda done: progress(0.45 * done))
    trials += validator.simulated(lambda done: progress(0.45 + 0.5 * done))
    trials = [trial for trial in trials if usable is None or usable[trial.row]]
    # Two photos that each have this cosine to their SKU's centroid have about its square to each other.
    matcher = replace(matcher, cluster_cosine=float(np.median(validator.own_cosines)) ** 2)

    results = finish(trials, matcher)
    if stranger_share is None:
        stranger_share = STRANGER_SHARE
        if traffic is not None and len(traffic):
            stranger_share = _estimate_stranger_share(folds, matcher, results, traffic)
    matcher = replace(matcher, confidence=_fit_confidence(folds, results, stranger_share))
    if colours and any(trial.query.scores for trial in trials):
        metric = colours.fit_metric(np.arange(len(folds.references)))
        matcher = replace(matcher, reranker=Reranker(metric=metric, weights=_fit_reranker_weights(folds, trials)))
        results = finish(trials, matcher)
        matcher = replace(matcher, reranked_confidence=_fit_confidence(folds, results, stranger_share))
    return Fit(Level.FITTED, matcher, folds, colours, results)


def _weights(roles: Ids, shares: dict[Role, float]) -> Floats:
    """Return how much each trial counts, so that each role counts for its share of as many as the known photos."""
    counts = np.bincount(roles, minlength=len(Role))
    by_role = np.array([shares.get(role, 0) for role in Role]) * counts[Role.KNOWN] / counts.clip(min=1)
    return np.asarray(by_role[roles])


def _known_shares(folds: Folds) -> dict[Role, float]:
    """Return the roles' shares of the known crops: half in the catalogue as it is, and half with SKUs cut down.

    The newcomers also stand for the SKUs that have no photo to hold out, which would otherwise only ever be wrong.
    """
    tried = float(folds.has_queries.mean())
    shares = {
        Role.KNOWN: tried,
        Role.ESTABLISHED: tried * (1 - 1 / FOLDS),
        Role.NEWCOMER: 2 * (1 - tried) + tried / FOLDS,
    }
    return {role: share / sum(shares.values()) for role, share in shares.items()}


def _fit_reranker_weights(folds: Folds, trials: Sequence[Trial]) -> Floats:
    inputs = np.full((len(trials), CONTENDERS, 1 + TERMS), np.nan)
    is_true_sku = np.zeros(inputs.shape[:2], bool)
    for i, (row, _, query) in enumerate(trials):
        for j, (sku, logit, _nearest) in enumerate(query.shortlist.rivals[: len(query.scores)]):
            inputs[i, j] = logit, *terms(query.scores[sku], query.shortlist.profiles[sku])
            is_true_sku[i, j] = sku == folds.references.skus[row]
    weights = _weights(np.array([trial.role for trial in trials]), _known_shares(folds))
    return fit_reranker_weights(inputs, is_true_sku, weights)


def _fit_confidence(folds: Folds, results: HeldOutResults, stranger_share: float) -> Calibrated:
    """Fit the confidence to all the trials, and its threshold to a mix of them that is like this catalogue's crops."""
    return replace(fit_confidence(as_lookups(folds, results, stranger_share)), stranger_share=stranger_share)


def as_lookups(folds: Folds, results: HeldOutResults, stranger_share: float) -> Lookups:
    """Return the trials with their truth, and with how much each counts."""

    def with_strangers(known: dict[Role, float]) -> Floats:
        shares = {role: share * (1 - stranger_share) for role, share in known.items()}
        return _weights(results.roles, shares | {Role.STRANGER: stranger_share})

    untried = 1 - float(folds.has_queries.mean())  # SKUs with no photo to hold out, for which the newcomers stand
    return Lookups(
        evidence=results.evidence,
        ranked=results.ranked,
        truth=folds.references.skus[results.rows],
        is_stranger=results.roles == Role.STRANGER,
        weights=with_strangers(_known_shares(folds)),
        frequencies=with_strangers({Role.KNOWN: 1 - untried, Role.NEWCOMER: untried}),
    )


def _estimate_stranger_share(folds: Folds, matcher: Matcher, results: HeldOutResults, traffic: Floats) -> float:
    """Estimate the share of strangers among some crops, by the first look alone, as only their embeddings are kept."""
    index = HeldOutIndex(folds, matcher.ranker, np.arange(len(folds.references)))
    queries = recognise_embeddings(traffic, Context(search=index.search, matcher=matcher), stop_before=estimate)
    evidence = concatenate(*(query.evidence for query in queries))
    probabilities = _fit_confidence(folds, results, STRANGER_SHARE).probabilities(evidence)[:, -1]
    return estimate_stranger_share(probabilities, STRANGER_SHARE)
