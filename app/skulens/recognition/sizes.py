"""The stage in which sizes on one shelf decide between two packs that differ only in how much they hold."""

import re
from collections.abc import Sequence

import numpy as np

from skulens.recognition.query import Context, Query
from skulens.shelf.neighbours import level

_UNITS = {"g": 1, "kg": 1_000, "ml": 1, "cl": 10, "dl": 100, "l": 1_000, "oz": 28.35, "lb": 453.6}  # in g or ml
_QUANTITY = re.compile(rf"(?:(\d+)\s*x\s*)?(\d+(?:[.,]\d+)?)\s*({'|'.join(_UNITS)})\b", re.IGNORECASE)

_TIE = 0.5  # the second SKU's probability, as a share of the first's. On real shelves, sizes mislead if they do more
_MIN_QUANTITY_RATIO = 1.5
_MIN_SIDE_RATIO = 1.14  # of both sides, as a pack that is partly hidden is smaller in one
_EVIDENCE = 5  # the likelihood ratio that a clear difference in size counts for


def quantity_in(name: str) -> float | None:
    """Return the grams or millilitres that a product's name states, or None."""
    if found := _QUANTITY.search(name):
        count, amount, unit = found.groups()
        return int(count or 1) * float(amount.replace(",", ".")) * _UNITS[unit.lower()] or None
    return None


def compare_sizes(queries: Sequence[Query], context: Context) -> None:
    """Break a tie between two sizes of a product, where clearly larger or smaller ones stand on the same shelf."""
    items = [query for query in queries if query.box and len(query.shortlist.rivals) > 1]
    boxes = np.array([query.box for query in items], np.float64).reshape(-1, 4)
    pairs = [{rival.sku for rival in query.shortlist.rivals[:2]} for query in items]
    for query, box, pair, is_level in zip(items, boxes, pairs, level(boxes), strict=True):
        names = (query.shortlist.names.get(rival.sku, ("", ""))[1] for rival in query.shortlist.rivals[:2])
        first, second = map(quantity_in, names)
        probabilities = query.probabilities.copy()
        if not (first and second and probabilities[1] > _TIE * probabilities[0]):
            continue
        ratios = box[2:] / boxes[is_level & [other == pair for other in pairs], 2:]
        is_larger, is_smaller = ((each >= _MIN_SIDE_RATIO).all(axis=1).any() for each in (ratios, 1 / ratios))
        if is_larger != is_smaller and max(first / second, second / first) >= _MIN_QUANTITY_RATIO:
            total = probabilities[:2].sum()
            probabilities[int(is_larger == (second > first))] *= _EVIDENCE
            probabilities[:2] *= total / probabilities[:2].sum()
            query.revise(probabilities)
