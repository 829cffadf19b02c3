from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from skulens.catalogue.assortments import Members
from skulens.catalogue.state import Switched
from skulens.core.database import Database
from skulens.core.problems import Invalid
from skulens.lookup.crops import Boxes, Cut, cut_boxes, cut_images
from skulens.lookup.schemas import Answer, Result
from skulens.matching.confidence import Calibrated
from skulens.matching.matcher import Status
from skulens.matching.references import Floats, Ids
from skulens.recognition.live import Live
from skulens.vision.crops import Crop
from skulens.vision.decoder import ImageError
from skulens.web.errors import Cause
from skulens.web.uploads import Upload


class Unsure(NamedTuple):
    image: Upload
    result: Result
    vector: Floats


class Recogniser:
    """`keep` is given the model's id and a request's unsure crops, while the operator wants them kept."""

    def __init__(self, db: Database, live: Live, keep: Callable[[str, list[Unsure]], None]) -> None:
        self._members = Members(db)
        self._live = live
        self._keep = keep

    def look_up(
        self, images: Sequence[Upload], *, k: int, assortment: str | None = None, boxes: Boxes | None = None
    ) -> Answer:
        among = self._members.of(assortment) if assortment else None
        while True:
            with suppress(Switched):
                return self._answer(images, boxes, k, among)

    def _answer(
        self,
        images: Sequence[Upload],
        boxes: Boxes | None,
        k: int,
        among: Ids | None,
    ) -> Answer:
        encoder, replica, keeps_crops = self._live.current()
        size = encoder.bundle.input_size
        results: list[Result] = []
        vectors = encoder.embed(
            _usable(cut_boxes(images[0], boxes, size) if boxes else cut_images(images, size), results)
        )
        usable = [(images[0 if boxes else i], result) for i, result in enumerate(results) if result.error is None]
        if not usable:
            raise _nothing_usable(results)
        unsure = []
        for (image, result), vector, judged in zip(usable, vectors, replica.search(vectors, k, among), strict=True):
            result.status, result.matches = judged
            if result.status != Status.MATCH:
                unsure.append(Unsure(image, result, vector))
        if keeps_crops and unsure:
            self._keep(replica.model, unsure)
        calibrated = isinstance(replica.matcher.confidence, Calibrated)
        return Answer(model=replica.model, calibrated=calibrated, results=results)


def _usable(cuts: Iterator[Cut], results: list[Result]) -> Iterator[Crop]:
    """Give each cut its place in `results`, and pass on those with pixels: images are decoded a batch at a time."""
    for filename, box, crop in cuts:
        results.append(result := Result(filename=filename, box=box, status=Status.ERROR, matches=[]))
        if isinstance(crop, ImageError):
            result.error = Cause(code=crop.code, detail=str(crop))
        else:
            yield crop


def _nothing_usable(results: list[Result]) -> Invalid:
    first = results[0]
    assert first.error
    others = f" None of the other {len(results) - 1} is usable either; see `results`." if results[1:] else ""
    detail = f"{first.filename}: {first.error.detail}{others}"
    return Invalid(first.error.code, detail, results=[result.model_dump() for result in results])
