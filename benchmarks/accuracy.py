"""How often the service's matcher is right on a set of photos, and how well it knows when it is not.

    python benchmarks/accuracy.py SET [SET ...] --cache FOLDER [--model NAME_OR_BUNDLE] [--validation]
                                  [--arithmetic A | --quantised]

`photos.py` describes a set. The first run embeds it; later ones take seconds. To choose a setting, use `--validation`:
the queries are then the five folds of `train/` in turn, and `test/` is not read.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from photos import Photos, look_up, together

from skulens.matching.calibration.folds import FOLDS, assign_folds
from skulens.matching.confidence import Heuristic
from skulens.matching.matcher import Matcher
from skulens.matching.references import Floats, References
from skulens.recognition.fit import fit_matcher
from skulens.registry.builtin_models import DEFAULT, heuristic_for
from skulens.vision.runtime import Arithmetic

PRECISION = 0.95
UNLABELLED = 300

Outcomes = Iterator[tuple[str, Floats]]  # a figure's name, and what it is the mean of


def stated(references: References, *, packshot: bool) -> References:
    return replace(references, packshot=np.full(len(references), packshot), stated=np.ones(len(references), bool))


def outcomes(photos: References, packshots: References, queries: References, heuristic: Heuristic) -> Outcomes:
    def fitted(references: References, unlabelled: Floats = photos.vectors[:0]) -> Matcher:
        return fit_matcher(references, unlabelled=unlabelled, heuristic=heuristic).matcher

    def answers(
        matcher: Matcher, references: References, precision: float = PRECISION
    ) -> tuple[Floats, Floats, Floats]:
        """For each query: which of its first five SKUs is right, its status, and its confidence."""
        found = look_up(matcher, references, queries.vectors, precision)
        verdicts = [each.verdict for each in found]
        right = (
            np.array([[candidate.sku for candidate in each.shortlist.candidates[:5]] for each in found])
            == queries.skus[:, None]
        )
        return right, np.array([v.status for v in verdicts]), np.array([v.confidences[0] for v in verdicts])

    raw, store, studio = Matcher.unfitted(heuristic), stated(photos, packshot=False), stated(packshots, packshot=True)
    sample = np.random.default_rng(0).permutation(photos.vectors)[:UNLABELLED]
    for title, matcher, references in [
        ("store photos, nearest reference", raw, store),
        ("store photos", fitted(store), store),
        ("packshots", fitted(studio), studio),
        ("packshots, given unlabelled photos", fitted(studio, sample), studio),
    ]:
        right = answers(matcher, references)[0][np.isin(queries.skus, references.skus)]
        yield f"{title}: top-1", right[:, 0]
        yield f"{title}: top-5", right.any(axis=1)

    new = np.unique(packshots.skus)[::2]
    is_new, old_photos, old_packshots = (
        np.isin(queries.skus, new),
        ~np.isin(store.skus, new),
        ~np.isin(studio.skus, new),
    )
    mixed, unstated = together(studio, store[old_photos]), together(packshots, photos[old_photos])
    for title, matcher, references in [
        ("nearest reference", raw, mixed),
        ("refitted", fitted(mixed), mixed),
        ("refitted, no kind given", fitted(unstated), unstated),
        ("before a refit", fitted(together(studio[old_packshots], store[old_photos])), mixed),
        ("before a refit, no kind given", fitted(together(packshots[old_packshots], photos[old_photos])), unstated),
        ("before any fit that saw a packshot", fitted(store[old_photos]), mixed),
    ]:
        right, statuses, _ = answers(matcher, references)
        yield f"newcomers, {title}: new", right[is_new, 0]
        yield f"newcomers, {title}: established", right[~is_new, 0]
        if title == "refitted":
            yield "newcomers, refitted: new ones rightly matched", (right[:, 0] & (statuses == "match"))[is_new]
            yield "newcomers, refitted: match precision", right[statuses == "match", 0]

    for title, references in (("groups", store), ("no groups", replace(store, groups=np.arange(len(store))))):
        matcher = fitted(references)
        for precision in (PRECISION, 0.9):
            right, statuses, _ = answers(matcher, references, precision)
            yield f"all SKUs, {title}, {precision:.0%} asked: match precision", right[statuses == "match", 0]
            yield f"all SKUs, {title}, {precision:.0%} asked: known matched", right[:, 0] & (statuses == "match")

    for title, references in (("open set", store), ("open set of packshots", studio)):
        known = references[~np.isin(references.skus, np.unique(references.skus)[::5])]
        ours, asked = np.isin(queries.skus, known.skus), np.isin(queries.skus, references.skus)
        right, statuses, confidences = answers(fitted(known, sample[: UNLABELLED * (references is studio)]), known)
        matched, bins = statuses == "match", np.minimum(confidences * 10, 9).astype(int)[asked]
        yield f"{title}: match precision", right[matched & asked, 0]
        yield f"{title}: known matched", (right[:, 0] & matched)[ours]
        yield f"{title}: known taken for unknown", (statuses == "unknown")[ours]
        yield f"{title}: strangers matched", matched[asked & ~ours]
        yield f"{title}: strangers unknown", (statuses == "unknown")[asked & ~ours]
        gaps = np.bincount(bins, (confidences - right[:, 0])[asked]) / np.bincount(bins).clip(min=1)
        yield f"{title}: calibration error", np.abs(gaps)[bins]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where embeddings are kept between runs")
    parser.add_argument("--model", default=DEFAULT)
    ways = parser.add_mutually_exclusive_group()
    ways.add_argument("--arithmetic", choices=list(Arithmetic), default=Arithmetic.FLOAT32)
    ways.add_argument("--quantised", action="store_true", help="as `improve` offers it")
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    given = Photos(options.model, options.cache, options.arithmetic)
    table = defaultdict[str, list[str]](list)
    for folder in options.sets:
        reader = given.quantised(folder) if options.quantised else given
        photos, packshots = reader.read(folder, "train"), reader.read(folder, "packshots")
        folds, pooled = assign_folds(stated(photos, packshot=False)), defaultdict[str, list[float]](list)
        splits = [(photos[folds != i], photos[folds == i]) for i in range(FOLDS)]
        for references, queries in splits if options.validation else [(photos, reader.read(folder, "test"))]:
            for name, values in outcomes(
                references, packshots, queries, heuristic_for(reader.bundle.origin.get("encoder"))
            ):
                pooled[name] += values.tolist()
        for name, each in pooled.items():
            table[name].append(f"{100 * np.mean(each):.1f}" if each else "none")
    for name, cells in [("%", [folder.name for folder in options.sets]), *table.items()]:
        print(f"{name:62}{''.join(f'{cell:>10}' for cell in cells)}")


if __name__ == "__main__":
    main()
