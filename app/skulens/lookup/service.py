"""A lookup request: its images go through the pipeline, and come back as the API's results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from skulens.catalogue.assortments import AssortmentCache
from skulens.catalogue.tables import REFERENCE_IDS
from skulens.core.database import Database
from skulens.core.problems import Invalid
from skulens.lookup.crops import Boxes, crops_from_boxes, crops_from_images
from skulens.lookup.reasons import show_reason
from skulens.lookup.schemas import Answer, Match, Result
from skulens.matching.confidence import Calibrated
from skulens.matching.matcher import Status
from skulens.matching.ranker import as_score
from skulens.matching.references import Floats
from skulens.outcomes.service import LookupCounter
from skulens.recognition.live import Live
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Context, Query
from skulens.vision import ImageError
from skulens.web.errors import Cause
from skulens.web.uploads import Upload

_BATCH_SIZE = 64  # crops that are decoded and held at a time


class UnsureCrop(NamedTuple):
    """A crop that was not a match."""

    image: Upload
    result: Result
    vector: Floats
    first_sku: int | None


class Lookups:
    """The service that answers lookups. `keep` is given the model's id and each request's unsure crops."""

    def __init__(
        self, db: Database, live: Live, keep: Callable[[str, list[UnsureCrop]], None], counter: LookupCounter
    ) -> None:
        self._assortments = AssortmentCache(db)
        self._live = live
        self._keep = keep
        self._counter = counter

    def look_up(
        self, images: Sequence[Upload], *, k: int, assortment: str | None = None, boxes: Boxes | None = None
    ) -> Answer:
        """Return a result for each image, or for each box on the one image. Raise `Invalid` if none is usable."""
        members = self._assortments.sku_ids(assortment) if assortment else None
        return self._live.run(
            lambda model, context: self._answer(model, replace(context, k=k, assortment=members), images, boxes)
        )

    def _answer(self, model: str, context: Context, images: Sequence[Upload], boxes: Boxes | None) -> Answer:
        assert context.encoder
        size = context.encoder.bundle.input_size
        results, unsure = [], []
        crops = crops_from_boxes(images[0], boxes, size) if boxes else crops_from_images(images, size)
        while batch := list(islice(crops, _BATCH_SIZE)):
            usable = {}
            for image, box, cutout in batch:
                result = Result(filename=image.filename, box=box, status=Status.ERROR, matches=[])
                results.append(result)
                if isinstance(cutout, ImageError):
                    result.error = Cause(code=cutout.code, detail=str(cutout))
                else:
                    usable[Query.from_cutout(cutout)] = image, result
            for query in recognise(list(usable), context):
                image, result = usable[query]
                result.status, result.matches = query.verdict.status, matches_of(query, context.k)
                if result.status != Status.MATCH:
                    result.reason = show_reason(query.verdict.reason, matches_of(query, 2))
                    first = next((each.sku for each in query.shortlist.candidates), None)
                    unsure.append(UnsureCrop(image, result, query.embedding, first))
        if all(result.error for result in results):
            raise _nothing_usable(results)
        if unsure:
            self._keep(model, unsure)
        self._counter.add(result.status for result in results)
        return Answer(model=model, calibrated=isinstance(context.matcher.confidence, Calibrated), results=results)


def matches_of(query: Query, k: int) -> list[Match]:
    """Return a recognised crop's `k` best candidates as the API shows them."""
    matches = []
    for candidate, confidence in zip(query.shortlist.candidates[:k], query.verdict.confidences, strict=False):
        code, name = query.shortlist.names[candidate.sku]
        score = round(as_score(candidate.logit), 4)
        reference = REFERENCE_IDS.show(candidate.nearest[0])
        matches.append(Match(sku=code, name=name, score=score, confidence=round(confidence, 4), reference=reference))
    return matches


def _nothing_usable(results: list[Result]) -> Invalid:
    """Return the problem for a request in which every input failed. It names the first."""
    first = results[0]
    assert first.error
    others = f" None of the other {len(results) - 1} is usable either; see `results`." if results[1:] else ""
    detail = f"{first.filename}: {first.error.detail}{others}"
    return Invalid(first.error.code, detail, results=[result.model_dump() for result in results])
