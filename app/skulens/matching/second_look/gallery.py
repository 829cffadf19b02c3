"""The references' appearances, and a crop's scores against those of a SKU."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skulens.matching.metric import Metric
from skulens.matching.references import Floats, l2_normalise
from skulens.matching.second_look.alignment import compare
from skulens.matching.second_look.appearance import as_records, colours_of
from skulens.matching.shortlist import Candidate

_ALIGNED = 3  # of a SKU's references, the nearest. Their mean score is steadier than the best one
_CACHED = 8_192  # references, which take about 65 MB however large the catalogue is

ReadAppearances = Callable[[Collection[int]], Mapping[int, bytes]]  # by the ids of those references that have one


class Scores(NamedTuple):
    """How alike a crop and a SKU look. Higher is more alike."""

    colour: float  # the cosine to the centroid of the nearest references' colour descriptors
    pattern: float  # these two are from `alignment.compare`
    tint: float


class Probe:
    """A crop's appearance. It remembers its alignments, as calibration looks one photo up several times."""

    def __init__(self, appearance: bytes) -> None:
        self.appearance = appearance
        self._aligned: dict[int, list[float]] = {}

    def align(self, references: Mapping[int, bytes]) -> Mapping[int, list[float]]:
        """Return the pattern and the tint against each of these references, by its id."""
        if new := [each for each in references if each not in self._aligned]:
            scores = compare(as_records([self.appearance])[0], as_records([references[each] for each in new]))
            self._aligned.update(zip(new, scores.tolist(), strict=True))
        return self._aligned


class _Entry(NamedTuple):
    appearance: bytes
    colour: Floats  # in the metric's space


class Gallery:
    """A bounded cache of appearances, with their colours in one metric's space. Threads may share it.

    A reference's picture never changes and its id is never used again, so no entry goes stale.
    """

    def __init__(self, read: ReadAppearances, metric: Metric) -> None:
        self._read, self._metric = read, metric
        self._entries = OrderedDict[int, _Entry]()
        self._lock = threading.Lock()

    def score(self, probe: Probe, candidates: Sequence[Candidate]) -> dict[int, Scores]:
        """Return a crop's scores against each candidate, by SKU. If one has no appearance at all, return none."""
        entries = self._fetch({reference for each in candidates for reference in each.nearest})
        nearest = {each.sku: [number for number in each.nearest if number in entries] for each in candidates}
        if not all(nearest.values()):
            return {}
        aligned = probe.align({each: entries[each].appearance for own in nearest.values() for each in own[:_ALIGNED]})
        (colour,), scores = self.colours([probe.appearance]), {}
        for sku, own in nearest.items():
            centroid = l2_normalise(np.sum([entries[each].colour for each in own], axis=0))
            values = [centroid @ colour, *np.mean([aligned[each] for each in own[:_ALIGNED]], axis=0)]
            scores[sku] = Scores(*(round(float(value), 4) for value in values))  # so that the same pictures tie
        return scores

    def colours(self, appearances: list[bytes]) -> Floats:
        """Return some appearances' colour descriptors in the metric's space.

        Each is mapped by itself, so that the rounding of a batch's product does not reach a result.
        """
        return np.concatenate([self._metric.transform(colours_of(as_records([each]))) for each in appearances])

    def _fetch(self, references: set[int]) -> dict[int, _Entry]:
        with self._lock:
            entries = {each: self._entries[each] for each in references if each in self._entries}
        if missing := references - entries.keys():
            entries |= {each: _Entry(read, self.colours([read])[0]) for each, read in self._read(missing).items()}
        with self._lock:
            for each, entry in entries.items():
                self._entries[each] = entry
                self._entries.move_to_end(each)
            while len(self._entries) > _CACHED:
                self._entries.popitem(last=False)
        return entries
