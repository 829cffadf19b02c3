"""From a catalogue's references to the best matcher that they can support."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from skulens.matching.calibration.bias_fit import with_head_starts
from skulens.matching.calibration.confidence_fit import calibrate
from skulens.matching.calibration.cross_validation import Examiner, Trials
from skulens.matching.calibration.folds import folds_of
from skulens.matching.confidence import Rule
from skulens.matching.matcher import LEAST_SKUS, LEAST_TRIALS, Level, Matcher
from skulens.matching.metric import fit_metric
from skulens.matching.ranker import Ranker
from skulens.matching.references import Floats, References

Progress = Callable[[float], None]

MOST_TRIALS = 5_000

_CENTROID = 6.0
CENTRED = Matcher(confidence=Rule(sharpness=8.0, floor=0.4), alike=0.6)  # from `benchmarks/fit_rule.py`


@dataclass(frozen=True, kw_only=True)
class Ranking:
    level: Level
    ranker: Ranker
    examiner: Examiner  # its references are the given ones, with their kinds settled and their SKUs numbered from 0


@dataclass(frozen=True, kw_only=True)
class Fit:
    level: Level
    matcher: Matcher
    examiner: Examiner
    trials: Trials | None = None  # at the level `FITTED`


def fit_ranker(references: References, *, unlabelled: Floats, progress: Progress = lambda _: None) -> Ranking:
    """`unlabelled` are store photos of any products. The same input gives the same fit."""
    everything = np.arange(len(references))
    if not references.stated.all():
        packshot = fit_metric(references, everything, unlabelled=unlabelled, whiten=True).packshots(references)
        references = replace(references, packshot=packshot, stated=np.ones_like(packshot))
    references = replace(references, skus=np.unique(references.skus, return_inverse=True)[1])
    examiner = Examiner(references, folds_of(references), unlabelled)
    asked = sum(len(asked) for _, asked in examiner.splits(LEAST_TRIALS))
    enough = asked >= LEAST_TRIALS and examiner.askable.sum() >= LEAST_SKUS
    metric = fit_metric(references, everything, unlabelled=unlabelled, whiten=bool(enough))
    if enough:
        ranker = with_head_starts(examiner, Ranker(metric=metric, centroid=_CENTROID), progress)
        return Ranking(level=Level.FITTED, ranker=ranker, examiner=examiner)
    if metric.gap.size and len(examiner.pictures) >= LEAST_SKUS:
        return Ranking(level=Level.CENTRED, ranker=Ranker(metric=metric), examiner=examiner)
    return Ranking(level=Level.DEFAULTS, ranker=Ranker(), examiner=examiner)


def fit(references: References, *, unlabelled: Floats, rule: Rule, progress: Progress = lambda _: None) -> Fit:
    """As `fit_ranker`, with the confidence too. `rule` is the encoder's own, for a catalogue that is too small."""
    ranking = fit_ranker(references, unlabelled=unlabelled, progress=lambda done: progress(done / 2))
    level, ranker, examiner = ranking.level, ranking.ranker, ranking.examiner
    if level != Level.FITTED:
        matcher = replace(CENTRED, ranker=ranker) if level == Level.CENTRED else Matcher.unfitted(rule)
        return Fit(level=level, matcher=matcher, examiner=examiner)
    trials = examiner.cross_examine(ranker, MOST_TRIALS, lambda done: progress((1 + done) / 2))
    alike = float(np.median(trials.typical)) ** 2  # two photos, each that near to the centroid
    matcher = Matcher(ranker=ranker, confidence=calibrate(trials, examiner.references.skus[trials.rows]), alike=alike)
    return Fit(level=level, matcher=matcher, examiner=examiner, trials=trials)
