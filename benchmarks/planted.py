"""Planograms that are made of a photo's labels, and then altered, so that the shelf has faults that are known."""

import random
from collections import Counter
from itertools import groupby
from typing import Any

from PIL import Image

from skulens.annotations import AnnotatedPhoto
from skulens.planograms.plans import blocks_of
from skulens.shelf import arrange
from skulens.vision.boxes import iou

ALTERATIONS = ("replace", "insert", "replace", "delete")


class PlantedPlan:
    """A plan with up to four faults, each in another row. A label that the catalogue lacks becomes a free place.

    Replacing a facing by another SKU of the photo plants a wrong product, which is often a look-alike. Inserting one
    plants a missing facing, with no gap to show it. Deleting one plants an extra product.
    """

    def __init__(self, photo: AnnotatedPhoto, skus: set[str], *, seed: int) -> None:
        rng, layout = random.Random(seed), arrange(photo.boxes, Image.open(photo.path).size)
        labels = [label if label in skus else None for label in photo.labels]
        rows = []  # of stacks, each of which lists its boxes' indices from the shelf up
        for _, row in groupby(layout.order, layout.rows.__getitem__):
            rows.append([[]])
            for i in row:
                rows[-1][-1].insert(0, i)
                rows[-1] += [] if layout.depths[i] else [[]]
            rows[-1].pop()
        plan = [[[labels[i] for i in stack] for stack in row] for row in rows]
        self._lacking, self._extra = Counter[tuple[int, str]](), []
        choices = sorted(set(labels) - {None})
        usable = [number for number, row in enumerate(plan) if any(stack[-1] for stack in row) and len(choices) > 1]
        for alteration, number in zip(rng.sample(ALTERATIONS, 4), rng.sample(usable, len(usable)), strict=False):
            row = plan[number]
            column = rng.choice([i for i, stack in enumerate(row) if stack[-1]])
            sku = row[column][-1]
            if alteration == "replace":
                row[column][-1] = sku = rng.choice([each for each in choices if each != sku])
            elif alteration == "insert":
                row.insert(column, [sku])
            else:
                row[column].pop()
                self._extra.append([photo.boxes[i] for stack in rows[number] for i in stack if labels[i] == sku])
                continue
            self._lacking[number + 1, sku] += 1
        self.rows = [[block.model_dump() for block in blocks_of(filter(None, row))] for row in plan]

    def score(self, compliance: Any, items: list[Any]) -> tuple[int, int, int, int, int]:
        """Return the faults planted and found, the false alarms, and the positions undecided and in all.

        Facings of one SKU in a row cannot be told apart, so a fault counts as found at any of them. An extra item
        is a fault only if it is a match, as the others are given to a person to check.
        """
        positions, extra = (
            compliance["positions"],
            [item["box"] for item in items if item["id"] in compliance["extra"] and item["status"] == "match"],
        )
        said = Counter((each["row"], each["sku"]) for each in positions if each["state"] in ("empty", "wrong"))
        found = (said & self._lacking).total() + sum(bool((iou(extra, own) >= 0.5).any()) for own in self._extra)
        undecided = sum(each["state"] in ("unsure", "not_visible") for each in positions)
        return (
            self._lacking.total() + len(self._extra),
            found,
            said.total() + len(extra) - found,
            undecided,
            len(positions),
        )
