"""Fit a built-in encoder's status rule on validation splits, and show how it behaves on them.

    python benchmarks/fit_rule.py MODEL SET [SET ...] --cache FOLDER

A SET holds `train/` (store photos) and `packshots/`, each with one subfolder a SKU. Nothing else in it is read.
File names that share the part before `__` come from one photo, and stay in one fold.
"""

import argparse
import random
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skulens.matching.index import Index
from skulens.matching.rule import RIVALS, Rule, Status
from skulens.registry.builtin import BUILT_IN
from skulens.settings import read_settings
from skulens.vision import Encoder, read_crop
from skulens_worker.bundles import export_built_in

FOLDS = 5
SMALL = 6  # the SKUs of a small catalogue


@dataclass
class Pictures:
    vectors: NDArray[np.float32]
    skus: NDArray[np.int64]
    folds: NDArray[np.int64]


@dataclass
class Trial:
    scores: NDArray[np.float64]  # (queries, rivals)
    answers: NDArray[np.int64]  # the rank of the right SKU, or one past the last for "none of them"
    known: NDArray[np.bool_]  # whether the right SKU is in the catalogue


def embed(encoder: Encoder, folder: Path, cache: Path) -> Pictures:
    files = sorted(folder.glob("*/*.jpg"))
    saved = cache / f"{encoder.bundle.folder.name}-{folder.parent.name}-{folder.name}-{len(files)}.npy"
    if not saved.exists():
        np.save(saved, encoder.embed(read_crop(file.read_bytes(), encoder.bundle.input_size) for file in files))
    skus = [zlib.crc32(file.parent.name.encode()) for file in files]
    photos = [zlib.crc32(file.stem.split("__")[0].encode()) for file in files]
    return Pictures(np.load(saved), np.array(skus), np.array(photos) % FOLDS)


def trial(references: Pictures, queries: Pictures, *, small: bool) -> Trial:
    """Each fold of photos is looked up among the rest, with another fifth of the SKUs left out as strangers.

    With `small`, each crop meets only a few SKUs drawn by chance, and its own SKU is one of them half of the time.
    """
    chance = random.Random(0)
    scores, answers, known = [], [], []
    for fold in range(FOLDS):
        catalogue: dict[int, dict[int, NDArray[np.float32]]] = {}
        for i, sku in enumerate(references.skus.tolist()):
            if references is not queries or references.folds[i] != fold:
                catalogue.setdefault(sku, {})[i] = references.vectors[i]
        index = Index(references.vectors.shape[1])
        index.update(catalogue)
        asked = (queries.folds == fold) & np.isin(queries.skus, list(catalogue))
        for sku, vector in zip(queries.skus[asked].tolist(), queries.vectors[asked], strict=True):
            among = [other for other in catalogue if other % FOLDS != fold]
            if small:
                among = chance.sample([other for other in catalogue if other != sku], SMALL)
                among[0] = chance.choice([among[0], sku])
            (found,) = index.search(vector[None], RIVALS, among)
            skus = [candidate.sku for candidate in found]
            scores.append([candidate.score for candidate in found])
            answers.append([*skus, sku].index(sku))
            known.append(sku in among)
    return Trial(np.array(scores), np.array(answers), np.array(known))


def brier_score(rule: Rule, t: Trial) -> float:
    """Wrong labels sway this less than they would the likelihood."""
    weights = rule.weigh(np.pad(t.scores, ((0, 0), (0, 1)), constant_values=rule.floor))
    shares = weights / weights.sum(axis=1, keepdims=True)
    return float(((shares - np.eye(shares.shape[1])[t.answers]) ** 2).sum(axis=1).mean())


def describe(rule: Rule, t: Trial) -> str:
    statuses = np.array([rule.judge(scores.tolist()).status for scores in t.scores])
    matched = statuses == Status.MATCH

    def shares(of: NDArray[np.bool_]) -> str:
        counts = Counter(statuses[of].tolist())
        return " / ".join(f"{100 * counts[s] / of.sum():.0f}" for s in (Status.MATCH, Status.AMBIGUOUS, Status.UNKNOWN))

    precision = f"{100 * (t.answers[matched] == 0).mean():.0f}%" if matched.any() else "none"
    return f"matches right {precision}; known {shares(t.known)}; strangers {shares(~t.known)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=BUILT_IN)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where embeddings are kept between runs")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    settings, built_in = read_settings(), BUILT_IN[arguments.model]
    encoder = Encoder(export_built_in(built_in.name, settings, lambda *_: None), threads=settings.threads)
    trials = {}
    for folder in arguments.sets:
        photos = embed(encoder, folder / "train", arguments.cache)
        packshots = embed(encoder, folder / "packshots", arguments.cache)
        for kind, references in (("store photos", photos), ("packshots", packshots)):
            trials[f"{folder.name}, {kind}"] = trial(references, photos, small=False)
            trials[f"{folder.name}, {kind}, {SMALL} SKUs"] = trial(references, photos, small=True)

    grid = (Rule(sharpness=s / 2, floor=floor / 100) for s in range(2, 41) for floor in range(30, 96))
    best = min(grid, key=lambda rule: sum(brier_score(rule, each) for each in trials.values()))
    for title, rule in (("fitted", best), ("built in", built_in.rule)):
        print(f"{title}: {rule}; shares are % match / ambiguous / unknown")
        for name, each in trials.items():
            print(f"  {name}: {describe(rule, each)}")


if __name__ == "__main__":
    main()
