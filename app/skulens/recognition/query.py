"""What the stages of the pipeline are given: the crops to work on, and the context of their lookup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skulens.matching.cascade import Cascade
from skulens.matching.confidence import NO_EVIDENCE, Evidence
from skulens.matching.matcher import Matcher, Status, Verdict
from skulens.matching.references import Floats, Ids
from skulens.matching.second_look.gallery import Gallery, Probe, Scores
from skulens.matching.shortlist import RIVALS, Shortlist
from skulens.vision import Encoder
from skulens.vision.crops import Box, Crop
from skulens.vision.cutouts import Cutout
from skulens.vision.quality import CropFlaw


@dataclass(eq=False)
class Query:
    """One crop on its way through the pipeline. Each stage fills in a field, or refines one.

    It brings a crop, an embedding or both. With only an embedding, it gets no second look.
    """

    crop: Crop | None = None
    flaw: CropFlaw | None = None
    barcode: str | None = None  # on its pack
    box: Box | None = None  # only in a scan, where the queries of one batch are the items of one photo
    embedding: Floats = field(default_factory=lambda: np.empty(0))
    embeddings: dict[str, Floats] = field(default_factory=dict)  # only in a scan: all that it has, by the encoder's id
    probe: Probe | None = None
    shortlist: Shortlist = field(default_factory=lambda: Shortlist((), (), {}))
    scores: Mapping[int, Scores] = field(default_factory=dict)  # from the second look, by SKU
    evidence: Evidence = NO_EVIDENCE
    probabilities: Floats = field(default_factory=lambda: np.ones(1))  # of each rival, and last of "none of them"
    verdict: Verdict = field(default_factory=lambda: Verdict(Status.UNKNOWN, []))

    @classmethod
    def from_cutout(cls, cutout: Cutout, box: Box | None = None) -> "Query":
        return cls(cutout.crop, cutout.flaw, cutout.barcode, box)

    def revise(self, probabilities: Floats) -> None:
        """Replace the probabilities, and order the rivals by them. Each takes the logit of the place it moves to."""
        rivals, order = self.shortlist.rivals, np.argsort(-probabilities[:-1], kind="stable")
        logits = {rivals[i].sku: place.logit for i, place in zip(order.tolist(), rivals, strict=True)}
        ranked = [rivals[i]._replace(logit=logits[rivals[i].sku]) for i in order.tolist()]
        listed = {each.sku for each in self.shortlist.candidates}
        rest = [each for each in self.shortlist.candidates if each.sku not in logits]
        candidates = [*(each for each in ranked if each.sku in listed), *rest]
        self.shortlist = self.shortlist._replace(candidates=candidates, rivals=ranked)
        self.probabilities = np.append(probabilities[order], probabilities[-1])


@dataclass(frozen=True, kw_only=True)
class Context:
    """The catalogue and the models that queries are run against, and what the caller asks for."""

    search: Callable[[Floats, int, Ids | None], Sequence[Shortlist]]  # as `Index.search`
    matcher: Matcher
    gallery: Gallery | None = None  # needed for a second look
    barcodes: Callable[[str, int], tuple[list[int], bool]] | None = None  # as `skus.find_by_barcode`
    encoder: Encoder | None = None  # needed only by queries that have no embedding
    model: str = ""  # the encoder's id
    draft: "Draft | None" = None  # only for a scan
    precision: float = 0.95
    k: int = RIVALS  # how many candidates are wanted
    assortment: Ids | None = None

    @property
    def first(self) -> "Context":
        """The context of the encoder that looks at a scan's items first: the draft's, or else this one."""
        return self.draft.context if self.draft else self


class Draft(NamedTuple):
    """The first tier of a cascade: the draft encoder's own context, and when its answer stands."""

    context: Context
    cascade: Cascade
