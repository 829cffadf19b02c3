"""Calibration from end to end: the best matcher that a catalogue's references can support."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skulens.matching.calibration.confidence_fit import fit_confidence
from skulens.matching.calibration.folds import Folds
from skulens.matching.calibration.ranker_fit import Progress, fit_ranker
from skulens.matching.confidence import Heuristic
from skulens.matching.matcher import Level, Matcher
from skulens.matching.references import Floats, References
from skulens.recognition.cross_validation import CrossValidator, HeldOutResults

MAX_HELD_OUT = 5_000
# The confidence for the level `CENTRED` is the same for every encoder. `benchmarks/fit_rule.py` fitted it.
CENTRED_MATCHER = Matcher(confidence=Heuristic(inverse_temperature=8.0, unknown_cosine=0.4), cluster_cosine=0.6)


class Fit(NamedTuple):
    level: Level
    matcher: Matcher
    folds: Folds
    held_out: HeldOutResults | None = None  # only at the level `FITTED`


def fit_matcher(
    references: References, *, unlabelled: Floats, heuristic: Heuristic, progress: Progress = lambda _: None
) -> Fit:
    """Fit the ranker, run held-out photos through the pipeline, and fit the confidence to what they find.

    `unlabelled` holds embeddings of store photos of any products. `heuristic` is the encoder's default confidence, for
    a catalogue that is too small to fit. The same input gives the same fit.
    """
    level, ranker, folds = fit_ranker(references, unlabelled=unlabelled, progress=lambda done: progress(done / 2))
    matcher = replace(CENTRED_MATCHER if level == Level.CENTRED else Matcher.unfitted(heuristic), ranker=ranker)
    if level != Level.FITTED:
        return Fit(level, matcher, folds)
    results = CrossValidator(folds, matcher).run(folds.splits(MAX_HELD_OUT), lambda done: progress((1 + done) / 2))
    truth = folds.references.skus[results.rows]
    confidence = fit_confidence(results.known, results.stranger, ranked=results.ranked, truth=truth)
    # Two photos that each have this cosine to their SKU's centroid have about its square to each other.
    cluster_cosine = float(np.median(results.own_cosine)) ** 2
    return Fit(level, Matcher(ranker=ranker, confidence=confidence, cluster_cosine=cluster_cosine), folds, results)
