"""Facings that repeat a neighbour, and so may borrow its embedding. Their pixels verify that, before and after."""

from collections.abc import Sequence

import numpy as np

from skulens.matching.second_look.alignment import compare
from skulens.matching.second_look.appearance import as_records, colours_of
from skulens.recognition.query import Query
from skulens.shelf.neighbours import adjacent

_MAX_SIZE_RATIO = 1.28  # of either side
_MIN_COLOUR, _MIN_PATTERN, _MIN_TINT = 0.9, 0.55, 2.2  # the second look's scores, between the two facings
_MAX_PATTERN_LOSS, _MAX_TINT_LOSS = 0.1, 0.3  # against their SKU's references, by the repeat


class Repeats:
    """The items of one photo, each of which may repeat an *original*: one that has an embedding of its own."""

    def __init__(self, items: Sequence[Query]) -> None:
        self._items = items
        self._boxes = np.array([item.box for item in items], np.float64).reshape(-1, 4)
        self._adjacent = adjacent(self._boxes)
        self._original_of: dict[int, int] = {}

    def find_original(self, number: int) -> Query | None:
        """Return the original that an item looks just like, or else make it one. It must have its probe.

        An item is compared with its neighbours' originals, so a block shares one embedding and no likeness drifts.
        """
        neighbours = np.flatnonzero(self._adjacent[number]).tolist()
        originals = {self._original_of[each] for each in neighbours if each in self._original_of}
        ratios = np.abs(np.log(self._boxes[:, 2:] / self._boxes[number, 2:])).max(axis=1)
        others = np.array(sorted(each for each in originals if ratios[each] <= np.log(_MAX_SIZE_RATIO)), np.int64)
        probes = (self._items[each].probe for each in (number, *others))
        records = as_records([probe.appearance for probe in probes if probe])
        colours = colours_of(records)
        is_alike = colours[1:] @ colours[0] >= _MIN_COLOUR
        self.make_original(number)
        if is_alike.any():
            pattern, tint = compare(records[0], records[1:][is_alike]).T
            if (passes := (pattern >= _MIN_PATTERN) & (tint >= _MIN_TINT)).any():
                self._original_of[number] = int(others[is_alike][np.argmax(pattern * passes)])
        return None if self._original_of[number] == number else self._items[self._original_of[number]]

    def make_original(self, number: int) -> None:
        """Note that an item has an embedding of its own."""
        self._original_of[number] = number


def bears_out(repeat: Query, original: Query) -> bool:
    """Return whether a repeat's own second look gives its original's SKU, and finds it about as like its references.

    A lone pack of another flavour in a block may pass for its neighbour, but seldom for that one's references too.
    """
    if not (repeat.scores and original.scores):
        return False
    sku = original.shortlist.rivals[0].sku
    if repeat.shortlist.rivals[0].sku != sku:
        return False
    own, theirs = repeat.scores[sku], original.scores[sku]
    return own.pattern >= theirs.pattern - _MAX_PATTERN_LOSS and own.tint >= theirs.tint - _MAX_TINT_LOSS
