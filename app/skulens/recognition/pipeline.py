"""The one way from crops to answers. Lookups, scans, review, calibration, the doctor and the benchmarks all run it.

So a stage that is added to `STAGES` is served, calibrated and measured alike, as long as it does the same for a query
with no `crop`: only lookups and new scans have pixels.
"""

from collections.abc import Callable, Iterable, Sequence

from skulens.matching.references import Floats
from skulens.recognition.query import Context, Query
from skulens.recognition.stages import embed, gather_evidence, judge, retrieve

Stage = Callable[[Sequence[Query], Context], None]

STAGES: list[Stage] = [
    embed,
    retrieve,
    gather_evidence,
    judge,
]


def recognise(queries: Sequence[Query], context: Context, *, stop_before: Stage | None = None) -> Sequence[Query]:
    """Run a batch of queries through the stages, and return them."""
    for stage in STAGES:
        if stage is stop_before or not queries:
            break
        stage(queries, context)
    return queries


def recognise_embeddings(
    vectors: Iterable[Floats], context: Context, *, stop_before: Stage | None = None
) -> Sequence[Query]:
    """Run crops that are already embedded through the stages, and return a query for each."""
    return recognise([Query.from_embedding(vector) for vector in vectors], context, stop_before=stop_before)
