"""The products on one photo, run through the pipeline together, at as little cost as keeps their answers."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import compress

import numpy as np
from PIL import Image

from skulens.matching.cascade import is_near_packshots
from skulens.matching.references import Floats
from skulens.matching.second_look.appearance import describe
from skulens.matching.second_look.gallery import Probe
from skulens.recognition.neighbours import use_neighbours
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Context, Draft, Query
from skulens.recognition.repeats import Repeats, bears_out
from skulens.recognition.sizes import compare_sizes
from skulens.recognition.stages import embed
from skulens.vision.crops import Box
from skulens.vision.cutouts import cut_out
from skulens.vision.cutting import Pyramid

_DRAFT_BATCH, _BATCH = 16, 8  # crops that are cut and held at a time
_DRAFT_SHARE = 0.3  # of a cascade's time, roughly

# Is given the share of the work that is done, and the items. Those that have a shortlist have had a first answer.
Progress = Callable[[float, Sequence[Query]], None]


def recognise_shelf(
    picture: Image.Image,
    boxes: Sequence[Box],
    context: Context,
    *,
    embeddings: Sequence[Mapping[str, Floats]] | None = None,
    progress: Progress = lambda *_: None,
) -> Sequence[Query]:
    """Return a query for each box on a photo. `embeddings` has those that each box has already, by the encoder's id.

    With a draft encoder in the context, the active one is asked only about the items that stay in doubt once their
    neighbours have been heard.
    """
    photo = Pyramid(picture)
    known = embeddings or [{}] * len(boxes)
    items = [Query(box=box, embeddings=dict(own)) for box, own in zip(boxes, known, strict=True)]
    if context.draft is None:
        _look(photo, items, context, lambda done: progress(done, items))
        return recognise(items, context, start_at=use_neighbours)

    _look_by_draft(photo, items, context.draft.context, lambda done: progress(_DRAFT_SHARE * done, items))
    doubtful = _doubtful(items, context.draft)
    again = [Query(box=item.box, embeddings=item.embeddings, probe=item.probe) for item in doubtful]
    _look(photo, again, context, lambda done: progress(_DRAFT_SHARE + (1 - _DRAFT_SHARE) * done, items))
    for item, second in zip(doubtful, again, strict=True):
        item.shortlist, item.scores, item.evidence = second.shortlist, second.scores, second.evidence
        item.probabilities = second.probabilities
    return recognise(items, context.draft.context, start_at=use_neighbours)


def _doubtful(items: Sequence[Query], draft: Draft) -> list[Query]:
    pooled = recognise(
        [copy(item) for item in items], draft.context, start_at=use_neighbours, stop_before=compare_sizes
    )
    first, near_packshots = [each.probabilities[0] for each in pooled], [is_near_packshots(q.shortlist) for q in pooled]
    return list(compress(items, draft.cascade.escalates(first, near_packshots)))


def _look_by_draft(photo: Pyramid, items: Sequence[Query], context: Context, progress: Callable[[float], None]) -> None:
    """Give each item its own probabilities. Matching costs as much as a small encoder, so the two work side by side."""

    def prepare(start: int) -> Sequence[Query]:
        batch = items[start : start + _DRAFT_BATCH]
        for item in batch:
            _cut(photo, item, context)
        embed(batch, context)
        return batch

    with ThreadPoolExecutor(1, thread_name_prefix="draft") as ahead:
        upcoming = ahead.submit(prepare, 0)
        for start in range(0, len(items), _DRAFT_BATCH):
            progress(start / len(items))
            batch, upcoming = upcoming.result(), ahead.submit(prepare, start + _DRAFT_BATCH)
            _match(batch, context)


def _look(photo: Pyramid, items: Sequence[Query], context: Context, progress: Callable[[float], None]) -> None:
    """Give each item its own probabilities. One that repeats a neighbour is embedded only if that is not borne out."""
    repeats = Repeats(items)
    for start in range(0, len(items), _BATCH):
        progress(start / len(items))
        batch, originals = items[start : start + _BATCH], dict[int, Query]()
        for number, item in enumerate(batch, start):
            _cut(photo, item, context)
            if item.embedding.size:
                repeats.make_original(number)
            elif original := repeats.find_original(number):
                originals[number] = original
        _match([item for number, item in enumerate(batch, start) if number not in originals], context)
        for number, original in originals.items():
            items[number].embedding = original.embedding
        recognise([items[number] for number in originals], context, stop_before=use_neighbours)
        refuted = [number for number, original in originals.items() if not bears_out(items[number], original)]
        for number in refuted:
            items[number].embedding = np.empty(0)
            repeats.make_original(number)
        _match([items[number] for number in refuted], context)
        for item in batch:
            item.crop = None


def _cut(photo: Pyramid, item: Query, context: Context) -> None:
    """Give an item its crop for the context's encoder, its probe, and any embedding that it has by that encoder."""
    assert context.encoder
    assert item.box
    item.crop, item.flaw, item.barcode = cut_out(photo, item.box, context.encoder.bundle.input_size)
    item.probe = item.probe or Probe(describe(item.crop))
    item.embedding = item.embeddings.get(context.model, item.embedding)


def _match(items: Sequence[Query], context: Context) -> None:
    """Run items through the stages that need no neighbour, and keep their embeddings in place of their crops."""
    for item in recognise(items, context, stop_before=use_neighbours):
        item.embeddings[context.model], item.crop = item.embedding, None
