"""The products on one photo, run through the pipeline together, so that each may use its neighbours."""

from collections.abc import Callable, Sequence

from PIL import Image

from skulens.matching.references import Floats
from skulens.recognition.neighbours import use_neighbours
from skulens.recognition.pipeline import recognise
from skulens.recognition.query import Context, Query
from skulens.vision.crops import Box
from skulens.vision.cutouts import cut_out

_BATCH_SIZE = 16  # crops that are cut and held at a time


def recognise_shelf(
    picture: Image.Image,
    boxes: Sequence[Box],
    context: Context,
    *,
    embeddings: Floats | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> Sequence[Query]:
    """Return a query for each box on a photo. The boxes are embedded, unless their `embeddings` are given.

    `progress` is told how many are done. Lookups get their turns at the encoder between the batches.
    """
    assert context.encoder
    size, queries = context.encoder.bundle.input_size, list[Query]()
    for start in range(0, len(boxes), _BATCH_SIZE):
        progress(start)
        batch = [Query.from_cutout(cut_out(picture, box, size), box) for box in boxes[start : start + _BATCH_SIZE]]
        if embeddings is not None:
            for query, embedding in zip(batch, embeddings[start:], strict=False):
                query.embedding = embedding
        for query in recognise(batch, context, stop_before=use_neighbours):
            query.crop = None
        queries += batch
    return recognise(queries, context, start_at=use_neighbours)
