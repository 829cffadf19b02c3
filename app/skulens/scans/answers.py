"""The pipeline's answers for a scan's items, and how they are stored."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, insert
from sqlalchemy.orm import Session

from skulens.matching.confidence import Calibrated
from skulens.matching.matcher import Reason, Status
from skulens.matching.ranker import as_score
from skulens.matching.references import Floats
from skulens.recognition.query import Context, Query
from skulens.scans.snapshots import Names, remember_names
from skulens.scans.tables import VECTOR_TYPE, ItemEmbeddingRow, ItemRow, ScanRow

MATCHES = 5  # shown for each item


class StoredMatch(NamedTuple):
    """A SKU that an item may be. Its row holds these as JSON lists."""

    sku_id: int
    confidence: float
    score: float
    reference_id: int


class Answer(NamedTuple):
    """What the pipeline made of one item."""

    status: Status
    reason: Reason | None
    matches: list[StoredMatch]
    names: Names  # of the matches' SKUs
    embedding: Floats
    stranger_share: float | None  # that the confidences assume, if they are fitted


def answer(queries: Sequence[Query], context: Context) -> list[Answer]:
    """Return the answers of items that the pipeline has recognised.

    That is done against the whole catalogue, so that one from outside the assortment keeps its own SKU.
    """
    confidence, answers = context.matcher.usual_confidence, []
    share = confidence.stranger_share if isinstance(confidence, Calibrated) else None
    for query in queries:
        ranked = zip(query.shortlist.candidates, query.verdict.confidences, strict=True)
        matches = [
            StoredMatch(int(each.sku), round(probability, 4), round(as_score(each.logit), 4), each.nearest[0])
            for each, probability in ranked
        ]
        # One that is not shown is kept only if it could stop its SKU from being called missing.
        matches = [match for rank, match in enumerate(matches) if rank < MATCHES or match.confidence]
        names = {match.sku_id: query.shortlist.names[match.sku_id] for match in matches}
        answers.append(Answer(query.verdict.status, query.verdict.reason, matches, names, query.embedding, share))
    return answers


def give_answer(item: ItemRow, given: Answer) -> ItemRow:
    """Give an item its answer, and return the item. A SKU that a person has set stays."""
    item.status, item.reason, item.matches = given.status, given.reason, given.matches
    if not item.corrected:
        item.sku_id = None if given.status == Status.UNKNOWN else given.matches[0].sku_id
    return item


def store_answers(session: Session, scan: ScanRow, model: str, answers: dict[ItemRow, Answer]) -> None:
    """Store the answers by `model` of some items, new or not."""
    for item, each in answers.items():
        give_answer(item, each)
        scan.stranger_share = each.stranger_share
    session.add_all(answers)
    session.flush()
    store_embeddings(session, model, {item.id: each.embedding for item, each in answers.items()})
    remember_names(session, scan, {sku: name for each in answers.values() for sku, name in each.names.items()})


def store_embeddings(session: Session, model: str, embeddings: dict[int, Floats]) -> None:
    """Replace the embeddings of the items with these ids."""
    if embeddings:
        vectors = {item: vector.astype(VECTOR_TYPE).tobytes() for item, vector in embeddings.items()}
        session.execute(delete(ItemEmbeddingRow).where(ItemEmbeddingRow.item_id.in_(vectors)))
        rows = [{"item_id": item, "model": model, "vector": vector} for item, vector in vectors.items()]
        session.execute(insert(ItemEmbeddingRow), rows)
