"""The references' appearances as a fit reads them, and the metric for their colour descriptors."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from skulens.matching.metric import Metric, fit_metric
from skulens.matching.references import Ids, References, group_rows
from skulens.matching.second_look.appearance import as_records, colours_of
from skulens.matching.second_look.gallery import Probe, ReadAppearances

_MAX_SAMPLE = 10_000  # references that the metric is fitted to
_MAX_PER_SKU = 50


class Colours:
    """A sample of a catalogue's colour descriptors. It is false if no reference in the sample has an appearance."""

    def __init__(self, references: References, ids: Ids, read: ReadAppearances) -> None:
        """`ids` are the numbers by which `read` knows the rows of `references`."""
        self._ids, self._read = ids, read
        self._probes: dict[int, Probe] = {}
        self._metrics: dict[bytes, Metric] = {}
        rng, skus = np.random.default_rng(0), group_rows(references.skus, np.arange(len(references)))
        by_sku = [rng.permutation(skus[i])[:_MAX_PER_SKU] for i in rng.permutation(len(skus))[:_MAX_SAMPLE]]
        appearances = self.read(np.concatenate(by_sku)[:_MAX_SAMPLE].tolist())
        self._rows = np.array(sorted(appearances), np.int64)
        vectors = colours_of(as_records([appearances[row] for row in self._rows.tolist()]))
        self._sample = replace(references[self._rows], vectors=vectors)

    def __bool__(self) -> bool:
        return bool(len(self._rows))

    def read(self, rows: Collection[int]) -> Mapping[int, bytes]:
        """Return the appearances of those of these rows that have one, by row."""
        row_of = {int(self._ids[row]): row for row in rows}
        return {row_of[number]: appearance for number, appearance in self._read(row_of).items()}

    def probes(self, rows: Collection[int]) -> Mapping[int, Probe]:
        """Return these rows' probes, and perhaps others. A row always has the same, so it is aligned only once."""
        unseen = [row for row in rows if row not in self._probes]
        self._probes |= {row: Probe(appearance) for row, appearance in self.read(unseen).items()}
        return self._probes

    def fit_metric(self, train: Ids) -> Metric:
        """Fit the metric to the `train` rows, as the embeddings' is fitted. Its whitening takes out the light."""
        rows = np.flatnonzero(np.isin(self._rows, train))
        if (key := rows.tobytes()) not in self._metrics:  # a draft encoder's fit has the same splits
            self._metrics[key] = fit_metric(self._sample, rows, unlabelled=self._sample.vectors[:0], whiten=True)
        return self._metrics[key]

    def centring(self) -> Metric:
        """Return the metric that only centres, for a catalogue with no store photos to whiten by."""
        return Metric(centre=self._sample.vectors.mean(axis=0))
