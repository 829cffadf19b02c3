"""Fit a built-in encoder's rule of thumb, for catalogues that are too small to calibrate, and show how it behaves.

    python benchmarks/fit_rule.py MODEL SET [SET ...] --cache FOLDER [--centred | --look]

`photos.py` describes a set; its `test/` is not read. `--centred` fits the rule for packshots that have been centred on
unlabelled store photos. `--look` fits what the second look counts for, which all encoders share. Without it, the rule
is fitted to crops that get no second look.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from photos import Photos, Pictures, first_look, fit, look_up
from scipy.optimize import minimize

from skulens.matching.calibration.folds import FOLDS
from skulens.matching.confidence import Confidence, Evidence, Heuristic, LookRule, MarginRule, concatenate, softmax
from skulens.matching.matcher import Matcher
from skulens.matching.ranker import negative_log_distance
from skulens.matching.references import Flags, Floats, Ids
from skulens.matching.shortlist import RIVALS
from skulens.recognition.fit import CENTRED_MATCHER
from skulens.registry.builtin_models import BUILT_IN

SMALL = 6  # the SKUs of a small catalogue


class Trial(NamedTuple):
    evidence: Evidence
    answers: Ids  # the rank of the right SKU, or `RIVALS` for "none of them"
    known: Flags  # whether the right SKU is in the catalogue
    looks: Floats  # (crops, RIVALS, 4): each SKU's first logit and its three scores, or NaN if it got no second look


MatcherFor = Callable[[Pictures, Floats], Matcher]  # a catalogue, and unlabelled store photos


def trial(references: Pictures, photos: Pictures, matcher_for: MatcherFor, *, small: bool) -> Trial:
    """Each fold of photos is looked up among the rest, with a fifth of the SKUs left out as strangers.

    With `small`, the catalogues are a few SKUs drawn by chance, and half of the crops are strangers.
    """
    rng, evidence, answers, known, looks = np.random.default_rng(0), [], [], [], []
    for fold in range(FOLDS):
        rest, asked = (
            references[(references.groups % FOLDS != fold) | (references is not photos)],
            photos.groups % FOLDS == fold,
        )
        skus, inside = rng.permutation(np.unique(rest.skus)), SMALL if small else len(np.unique(rest.skus)) * 4 // 5
        for shown in np.array_split(skus, len(skus) // (2 * SMALL) if small else 1):
            catalogue, queries = rest[np.isin(rest.skus, shown[:inside])], photos[asked & np.isin(photos.skus, shown)]
            matcher = matcher_for(catalogue, photos.vectors[~asked])
            for sku, found in zip(queries.skus, look_up(matcher, catalogue, queries), strict=True):
                evidence.append(found.evidence)
                rivals = [rival.sku for rival in found.shortlist.rivals]
                answers.append(rivals.index(sku) if sku in rivals else RIVALS)
                known.append(sku in catalogue.skus)
                looks.append(np.full((RIVALS, 4), np.nan))
                for rank, rival in enumerate(rivals):
                    if rival in found.scores:
                        nearest = (catalogue.vectors[catalogue.skus == rival] @ found.embedding).max()
                        looks[-1][rank] = negative_log_distance(nearest), *found.scores[rival]
    return Trial(concatenate(*evidence), np.array(answers), np.array(known), np.array(looks))


def brier_score(rule: Confidence, t: Trial) -> float:
    """Wrong labels sway this less than they would the likelihood."""
    return float(((rule.probabilities(t.evidence) - np.eye(RIVALS + 1)[t.answers]) ** 2).sum(axis=1).mean())


def fit_heuristic(trials: list[Trial]) -> Heuristic:
    grid = (
        Heuristic(inverse_temperature=sharpness, unknown_cosine=floor / 100)
        for sharpness in range(2, 31)
        for floor in [*range(10, 90, 2), *range(90, 100)]
    )
    return min(grid, key=lambda rule: sum(brier_score(rule, each) for each in trials))


def fit_margin_rule(trials: list[Trial]) -> MarginRule:
    def rule(values: np.ndarray) -> MarginRule:
        return MarginRule(**dict(zip(("margin_weight", "lead_weight", "intercept"), values.tolist(), strict=True)))

    return rule(minimize(lambda values: sum(brier_score(rule(values), each) for each in trials), [1, 1, 2]).x.round(2))


def fit_look_rule(trials: list[Trial], heuristic: Heuristic) -> LookRule:
    def loss(values: Floats) -> float:
        total = 0.0
        for t in trials:
            lead = heuristic.inverse_temperature * (t.looks[..., 0] - negative_log_distance(heuristic.unknown_cosine))
            support = (t.looks[..., 1:] @ values[1:4] + values[4]).clip(min=0)
            log_odds = np.pad(values[0] * lead + support, ((0, 0), (0, 1)))
            total += ((softmax(log_odds) - np.eye(RIVALS + 1)[t.answers]) ** 2).sum(axis=1).mean()
        return total

    trust, *weights, intercept = (
        minimize(loss, [1, 1, 10, 1, -3], bounds=[(0, None)] * 4 + [(None, None)]).x.round(2).tolist()
    )
    return LookRule(trust, tuple(weights), intercept)


def describe(rule: Confidence, t: Trial) -> str:
    shares = rule.probabilities(t.evidence)
    matched, unknown = shares[:, 0] >= rule.threshold(0.95), shares[:, -1] > shares[:, 0]

    def statuses(of: Flags) -> str:
        return " / ".join(f"{100 * status[of].mean():.0f}" for status in (matched, ~matched & ~unknown, unknown))

    precision = f"{100 * (t.answers[matched] == 0).mean():.0f}%" if matched.any() else "none"
    return f"matches right {precision}; known {statuses(t.known)}; strangers {statuses(~t.known)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=BUILT_IN)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where embeddings are kept between runs")
    rules = parser.add_mutually_exclusive_group()
    rules.add_argument("--centred", action="store_true")
    rules.add_argument("--look", action="store_true")
    parser.add_argument("--arithmetic", default="float32")
    options = parser.parse_args()
    reader, trials = Photos(options.model, options.cache, options.arithmetic), {}
    heuristic = BUILT_IN[options.model].heuristic

    def matcher_for(catalogue: Pictures, unlabelled: Floats) -> Matcher:
        if options.centred:
            return fit(catalogue, heuristic, unlabelled)
        return Matcher.unfitted(heuristic) if options.look else first_look(Matcher.unfitted(heuristic))

    for folder in options.sets:
        photos, packshots = reader.read(folder, "train"), reader.read(folder, "packshots")
        packshots = replace(packshots, packshot=~packshots.stated, stated=~packshots.stated)
        if options.centred:
            trials[folder.name] = trial(packshots, photos, matcher_for, small=False)
            continue
        for kind, references in (("store photos", photos), ("packshots", packshots)):
            trials[f"{folder.name}, {kind}"] = trial(references, photos, matcher_for, small=False)
            trials[f"{folder.name}, {kind}, {SMALL} SKUs"] = trial(references, photos, matcher_for, small=True)

    shown = {"built in": CENTRED_MATCHER.confidence if options.centred else heuristic}
    if options.look:
        print(f"fitted: {fit_look_rule(list(trials.values()), heuristic)}\nbuilt in: {heuristic.look}")
    else:
        shown["fitted"] = (fit_margin_rule if options.centred else fit_heuristic)(list(trials.values()))
    for title, rule in shown.items():
        print(f"{title}: {rule}; shares are % match / ambiguous / unknown")
        for name, each in trials.items():
            print(f"  {name}: {describe(rule, each)}")


if __name__ == "__main__":
    main()
