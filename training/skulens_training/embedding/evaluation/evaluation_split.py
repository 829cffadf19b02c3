"""The references and the queries of an evaluation, without any query that may have leaked into training."""

import hashlib
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from typing import TypedDict

from skulens.recipes.errors import TrainingError
from skulens_training.embedding.data.dataset import Dataset
from skulens_training.embedding.data.folders import Picture

_REASONS = {
    "duplicate": "duplicates or near-duplicates of a training picture",
    "same_photo": "cut from the same photo as a training picture",
    "trained_on": "trained on, in another dataset or an earlier run",
    "no_reference": "of no SKU that has a training picture",
}


class QuerySummary(TypedDict):
    """How many queries an evaluation used, and how many it left out."""

    exam: str  # a checksum of the references and the queries; the key is part of the stored format
    part: str
    used: int
    left_out: dict[str, int]  # by reason


@dataclass(frozen=True)
class EvaluationSplit:
    """The pictures that an evaluation searches, and those that it searches for."""

    references: list[Picture]
    queries: list[Picture]
    summary: QuerySummary


def make_evaluation_split(dataset: Dataset, *, part: str, seen: Container[str]) -> EvaluationSplit:
    """Return the labelled `train` pictures as references, and the usable pictures of `part` as queries.

    `seen` holds the SHA-256 of the files that were trained on. Raises `TrainingError` if nothing can be evaluated.
    """
    references, held_out = dataset.part("train", labelled=True), dataset.part(part)
    skus = {picture.sku for picture in references}
    duplicate_ids = {picture.duplicate_id for picture in dataset.part("train")}
    groups = {picture.group for picture in dataset.part("train")} - {None}

    def reason_to_leave_out(query: Picture) -> str | None:
        applies = (
            query.duplicate_id in duplicate_ids,
            query.group in groups,
            query.sha256 in seen,
            query.sku not in skus,
        )
        return next((reason for reason, true in zip(_REASONS, applies, strict=True) if true), None)

    queries = [query for query in held_out if not reason_to_leave_out(query)]
    left_out = Counter(filter(None, map(reason_to_leave_out, held_out)))
    content = [sorted((picture.sha256, picture.sku) for picture in each) for each in (references, queries)]
    summary = QuerySummary(
        exam=hashlib.sha256(ascii(content).encode()).hexdigest()[:16],
        part=part,
        used=len(queries),
        left_out=dict(left_out),
    )
    if len(skus) < 2:
        cause = "has fewer than two SKUs with pictures. Label each by its folder's name, or by its box's class."
    elif not held_out and dataset.photos:
        cause = f"has no {part} photos. A photo is held out whole, and only if others show all its SKUs. Add more."
    elif not held_out:
        cause = f"has no {part} pictures. Add a {part} folder, or give some SKUs three pictures or more to split."
    elif not queries:
        cause = f"has no usable query. {describe(summary)}"
    else:
        return EvaluationSplit(references, queries, summary)
    raise TrainingError("no_queries", f"{dataset.folder} {cause}")


def describe(queries: QuerySummary) -> str:
    """Return the summary in words."""
    left_out = "; ".join(f"{count:,} {_REASONS[reason]}" for reason, count in queries["left_out"].items())
    return f"Queries from {queries['part']}: {queries['used']:,}. Left out: {left_out or 'none'}."
