"""A seeded split that holds out a share of each SKU, and keeps a photo's crops and a picture's duplicates together."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from skulens_training.embedding.data.folders import Picture

_MIN_TO_SPLIT = 3  # a SKU with fewer pictures keeps them all


def hold_out(pictures: Sequence[Picture], part: str, *, share: float, seed: int) -> list[Picture]:
    """Move about `share` of each SKU's pictures from `train` to `part`.

    Every SKU keeps a picture to train on. Each of three or more gives at least one, unless its groups forbid that.
    """
    sizes = Counter[str | None](picture.sku for picture in pictures if picture.sku is not None)
    in_train = Counter(picture.sku for picture in pictures if picture.part == "train")
    wanted = Counter({sku: max(round(share * size), 1) for sku, size in sizes.items() if size >= _MIN_TO_SPLIT})
    units = _indivisible_units(pictures) if share else []
    random.Random(f"{seed} {part}").shuffle(units)
    moved: set[int] = set()
    held_out = Counter[str | None]()
    # The first pass takes units that bring their SKUs nearer to the share. The second gives a query to SKUs with none.
    for second_pass in (False, True):
        for unit in units:
            skus = Counter(pictures[i].sku for i in unit if pictures[i].sku is not None)
            if unit[0] in moved or any(held_out[sku] + count >= in_train[sku] for sku, count in skus.items()):
                continue
            gain = sum(abs(wanted[s] - held_out[s]) - abs(wanted[s] - held_out[s] - count) for s, count in skus.items())
            if any(wanted[sku] and not held_out[sku] for sku in skus) if second_pass else gain > 0:
                moved.update(unit)
                held_out.update(skus)
    return [replace(picture, part=part) if i in moved else picture for i, picture in enumerate(pictures)]


def _indivisible_units(pictures: Sequence[Picture]) -> list[list[int]]:
    """Return the indices of the training pictures, in sets that are connected by a shared photo or by duplication."""
    train = [i for i, picture in enumerate(pictures) if picture.part == "train"]
    units = DisjointSet(train)
    first: dict[int | str | None, int] = {}
    for i in train:
        for key in {pictures[i].duplicate_id, pictures[i].group} - {None}:
            units.merge(i, first.setdefault(key, i))
    return sorted(sorted(unit) for unit in units.subsets())
