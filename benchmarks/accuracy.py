"""How often the service's matcher is right on a set of photos, and how well it knows when it is not.

    python benchmarks/accuracy.py SET [SET ...] --cache FOLDER [--model NAME_OR_BUNDLE] [--validation]
                                  [--arithmetic A | --quantised]

`photos.py` describes a set. The first run embeds it; later ones take a few minutes, for the calibrations. To choose a
setting, use `--validation`: the queries are then the five folds of `train/` in turn, and `test/` is not read. Each
figure comes with a 95% interval, from resampling the SKUs.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from intervals import with_interval
from photos import Photos, Pictures, first_look, fit, look_up, together

from skulens.matching.calibration.folds import FOLDS, assign_folds
from skulens.matching.confidence import Heuristic
from skulens.matching.matcher import Matcher
from skulens.matching.references import Flags, Floats
from skulens.registry.builtin_models import DEFAULT, heuristic_for
from skulens.vision.runtime import Arithmetic

UNLABELLED = 300

Outcomes = Iterator[tuple[str, Floats, Flags]]  # a figure's name, a value for each query, and which queries count


class Answers:
    """What a matcher says of each query."""

    def __init__(self, matcher: Matcher, references: Pictures, queries: Pictures, precision: float = 0.95) -> None:
        found = look_up(matcher, references, queries, precision)
        ranked = np.array([[candidate.sku for candidate in each.shortlist.candidates[:5]] for each in found])
        statuses = np.array([each.verdict.status for each in found])
        self.right, self.listed = ranked[:, 0] == queries.skus, (ranked == queries.skus[:, None]).any(axis=1)
        self.matched, self.unknown = statuses == "match", statuses == "unknown"
        self.confidences = np.array([each.verdict.confidences[0] for each in found])
        self.known = np.isin(queries.skus, references.skus)

    def ranking(self, title: str) -> Outcomes:
        yield f"{title}: top-1", self.right, self.known
        yield f"{title}: top-5", self.listed, self.known

    def coverage(self, title: str, asked: Flags | bool = True) -> Outcomes:
        yield f"{title}: match precision", self.right, self.matched & asked
        yield f"{title}: known matched", self.right & self.matched, self.known

    def open_set(self, title: str, asked: Flags) -> Outcomes:
        yield from self.coverage(title, asked)
        yield f"{title}: known taken for unknown", self.unknown, self.known
        yield f"{title}: strangers matched", self.matched, asked & ~self.known
        yield f"{title}: strangers unknown", self.unknown, asked & ~self.known
        bins = np.minimum(self.confidences * 10, 9).astype(int)
        gaps = np.bincount(bins, (self.confidences - self.right) * asked) / np.bincount(bins, asked).clip(min=1)
        yield f"{title}: calibration error", np.abs(gaps)[bins], asked


def stated(references: Pictures, *, packshot: bool) -> Pictures:
    return replace(references, packshot=np.full(len(references), packshot), stated=np.ones(len(references), bool))


def blanked(pictures: Pictures, fields: tuple[str, ...]) -> Pictures:
    """Return the pictures with some fields of their appearances made alike, so that those tell nothing."""
    appearances = pictures.appearances.copy()
    for name in fields:
        appearances[name] = 0
    return replace(pictures, appearances=appearances)


def all_skus(store: Pictures, studio: Pictures, queries: Pictures, heuristic: Heuristic, sample: Floats) -> Outcomes:
    """Every SKU that is asked for is in the catalogue."""
    matcher = fit(store, heuristic)
    plain = first_look(Matcher.unfitted(heuristic))
    yield from Answers(plain, store, queries).ranking("store photos, nearest reference")
    yield from Answers(first_look(matcher), store, queries).ranking("store photos, first look")
    answers = Answers(matcher, store, queries)
    yield from answers.ranking("store photos")
    yield from answers.coverage("all SKUs, 95% asked")
    yield from Answers(matcher, store, queries, 0.9).coverage("all SKUs, 90% asked")
    bare = replace(store, groups=np.arange(len(store)), stated=~store.stated)
    yield from Answers(fit(bare, heuristic), bare, queries).coverage("all SKUs, no group or kind")
    yield from Answers(fit(studio, heuristic), studio, queries).ranking("packshots")
    yield from Answers(fit(studio, heuristic, sample), studio, queries).ranking("packshots, given unlabelled photos")


def newcomers(store: Pictures, studio: Pictures, queries: Pictures, heuristic: Heuristic) -> Outcomes:
    """Every second SKU that has a packshot has nothing else."""
    new = np.unique(studio.skus)[::2]
    is_new, photos = np.isin(queries.skus, new), store[~np.isin(store.skus, new)]
    mixed = together(studio, photos)
    for title, matcher in [
        ("nearest reference", first_look(Matcher.unfitted(heuristic))),
        ("refitted", fit(mixed, heuristic)),
        ("before a refit", fit(together(studio[~np.isin(studio.skus, new)], photos), heuristic)),
        ("before any fit that saw a packshot", fit(photos, heuristic)),
    ]:
        answers = Answers(matcher, mixed, queries)
        yield f"newcomers, {title}: new", answers.right, is_new
        yield f"newcomers, {title}: established", answers.right, ~is_new
        if title == "refitted":
            yield "newcomers, refitted: new ones rightly matched", answers.right & answers.matched, is_new
            yield "newcomers, refitted: match precision", answers.right, answers.matched


def open_set(store: Pictures, studio: Pictures, queries: Pictures, heuristic: Heuristic, sample: Floats) -> Outcomes:
    """Every fifth SKU is left out. The second look is built up part by part, with a calibration for each step."""
    photos, packshots = (each[~np.isin(each.skus, np.unique(each.skus)[::5])] for each in (store, studio))
    matcher, asked = fit(photos, heuristic), np.isin(queries.skus, store.skus)
    steps = {"first look": Answers(first_look(matcher), photos, queries)}
    for title, fields in (("with colours", ("grey", "chroma")), ("and the pattern", ("chroma",))):
        partial = blanked(photos, fields)
        steps[title] = Answers(fit(partial, heuristic), partial, blanked(queries, fields))
    steps["and the tint"] = Answers(matcher, photos, queries)
    yield from steps["and the tint"].open_set("open set", asked)
    for title, answers in steps.items():
        is_sure = answers.confidences > np.quantile(answers.confidences[asked & ~answers.known], 0.9)
        yield f"second look, {title}: top-1", answers.right, answers.known
        yield f"second look, {title}: matched at 10% of strangers", answers.right & is_sure, answers.known
    answers = Answers(fit(packshots, heuristic, sample), packshots, queries)
    yield from answers.open_set("open set of packshots", np.isin(queries.skus, studio.skus))


def outcomes(photos: Pictures, packshots: Pictures, queries: Pictures, heuristic: Heuristic) -> Outcomes:
    given = stated(photos, packshot=False), stated(packshots, packshot=True), queries, heuristic
    sample = np.random.default_rng(0).permutation(photos.vectors)[:UNLABELLED]
    yield from all_skus(*given, sample)
    yield from newcomers(*given)
    yield from open_set(*given, sample)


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
        folds, pooled = assign_folds(stated(photos, packshot=False)), defaultdict[str, list[Floats]](list)
        splits = [(photos[folds != i], photos[folds == i]) for i in range(FOLDS)]
        heuristic = heuristic_for(reader.bundle.origin.get("encoder"))
        for references, queries in splits if options.validation else [(photos, reader.read(folder, "test"))]:
            for name, values, counted in outcomes(references, packshots, queries, heuristic):
                pooled[name].append(np.stack([queries.skus, values * counted, counted]))
        for name, parts in pooled.items():
            skus, values, counted = np.hstack(parts)
            table[name].append(with_interval(*(np.bincount(skus.astype(int), each) for each in (values, counted))))
    for name, cells in [("%", [folder.name for folder in options.sets]), *table.items()]:
        print(f"{name:62}{''.join(f'{cell:>20}' for cell in cells)}")


if __name__ == "__main__":
    main()
