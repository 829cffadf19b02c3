import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from skulens.catalogue.assortments import member_ids
from skulens.catalogue.skus import REFERENCE_IDS
from skulens.catalogue.state import Switched, read_state
from skulens.database import Database
from skulens.lookup.crops import Cut, cut_boxes, cut_images, parse_boxes
from skulens.lookup.replica import Found, Replica
from skulens.lookup.schemas import Answer, Match, Result
from skulens.matching.rule import RIVALS, Rule, Status
from skulens.problems import Invalid
from skulens.registry.loading import Loaded, ModelLoader
from skulens.vision.decode import ImageError
from skulens.vision.preprocess import Crop
from skulens.web.errors import Cause
from skulens.web.uploads import Upload


class Recogniser:
    """The active model, always paired with a replica of its own embeddings."""

    def __init__(self, db: Database, models: ModelLoader) -> None:
        self._db = db
        self._models = models
        self._replica: Replica | None = None
        self._lock = threading.Lock()

    def get_ready(self) -> str:
        """Load all that a lookup needs, and return the model's id. Raises `Unavailable` until that can be done."""
        while True:
            with suppress(Switched):
                model, replica = self._current()
                replica.refresh()
                return model.id

    def look_up(
        self, images: Sequence[Upload], *, k: int, assortment: str | None = None, boxes: str | None = None
    ) -> Answer:
        parsed = parse_boxes(boxes, images=len(images)) if boxes else None
        among = member_ids(self._db, name=assortment) if assortment else None
        while True:
            with suppress(Switched):
                return self._answer(images, parsed, k, among)

    def _answer(
        self,
        images: Sequence[Upload],
        boxes: list[list[int | float] | None] | None,
        k: int,
        among: Collection[int] | None,
    ) -> Answer:
        model, replica = self._current()
        size = model.encoder.bundle.input_size
        results: list[Result] = []
        cuts = cut_boxes(images[0], boxes, size) if boxes else cut_images(images, size)
        vectors = model.encoder.embed(_usable(cuts, results))
        usable = [result for result in results if result.error is None]
        if not usable:
            raise _nothing_usable(results)
        for result, found in zip(usable, replica.search(vectors, max(k, RIVALS), among), strict=True):
            result.status, result.matches = _judge(model.rule, found, k)
        return Answer(model=model.id, results=results)

    def _current(self) -> tuple[Loaded, Replica]:
        with self._db.read() as session:
            state = read_state(session)
        model = self._models.get(state.model)
        with self._lock:
            if self._replica and self._replica.switches > state.switches:
                raise Switched
            if not self._replica or (self._replica.model, self._replica.switches) != (model.id, state.switches):
                dimension = model.encoder.bundle.dimension
                self._replica = Replica(self._db, model=model.id, dimension=dimension, switches=state.switches)
            return model, self._replica


def _usable(cuts: Iterator[Cut], results: list[Result]) -> Iterator[Crop]:
    """Give each cut its place in `results`, and pass on those with pixels: images are decoded a batch at a time."""
    for filename, box, crop in cuts:
        results.append(result := Result(filename=filename, box=box, status=Status.ERROR, matches=[]))
        if isinstance(crop, ImageError):
            result.error = Cause(code=crop.code, detail=str(crop))
        else:
            yield crop


def _judge(rule: Rule, found: Found, k: int) -> tuple[Status, list[Match]]:
    status, confidences = rule.judge([hit.score for hit in found.hits], outsider=found.outsider)
    return status, [
        Match(
            sku=hit.code,
            name=hit.name,
            score=round(hit.score, 4),
            confidence=round(confidence, 4),
            reference=REFERENCE_IDS.show(hit.reference),
        )
        for hit, confidence in zip(found.hits[:k], confidences, strict=False)
    ]


def _nothing_usable(results: list[Result]) -> Invalid:
    first = results[0]
    assert first.error
    others = f" None of the other {len(results) - 1} is usable either; see `results`." if results[1:] else ""
    detail = f"{first.filename}: {first.error.detail}{others}"
    return Invalid(first.error.code, detail, results=[result.model_dump() for result in results])
