"""The one way from crops to answers. Lookups, scans, review, calibration, the doctor and the benchmarks all run it.

So a stage that is added to `STAGES` before `estimate` is served, calibrated and measured alike. Calibration has no
`crop`, `box` or `barcode` to give a query: it brings a reference's embedding and its appearance.
"""

from collections.abc import Callable, Iterable, Sequence

from skulens.matching.references import Floats
from skulens.recognition.barcodes import settle_by_barcode
from skulens.recognition.neighbours import use_neighbours
from skulens.recognition.query import Context, Query
from skulens.recognition.sizes import compare_sizes
from skulens.recognition.stages import embed, estimate, explain, gather_evidence, judge, look_again, rerank, retrieve

Stage = Callable[[Sequence[Query], Context], None]

STAGES: list[Stage] = [
    embed,
    retrieve,
    look_again,
    rerank,
    gather_evidence,
    estimate,
    use_neighbours,
    compare_sizes,
    judge,
    settle_by_barcode,
    explain,
]


def recognise(
    queries: Sequence[Query], context: Context, *, start_at: Stage = embed, stop_before: Stage | None = None
) -> Sequence[Query]:
    """Run a batch of queries through the stages, and return them."""
    for stage in STAGES[STAGES.index(start_at) :]:
        if stage is stop_before or not queries:
            break
        stage(queries, context)
    return queries


def recognise_embeddings(
    vectors: Iterable[Floats], context: Context, *, stop_before: Stage | None = None
) -> Sequence[Query]:
    """Run crops that are already embedded through the stages, and return a query for each."""
    return recognise([Query(embedding=vector) for vector in vectors], context, stop_before=stop_before)
