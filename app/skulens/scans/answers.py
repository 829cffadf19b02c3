"""The pipeline's answers for a scan's items, and how they are stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from skulens.matching.confidence import Calibrated
from skulens.matching.matcher import Reason, Status
from skulens.matching.ranker import as_score
from skulens.matching.references import Floats, l2_normalise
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
    embeddings: Mapping[str, Floats]  # by the encoder's id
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
        answers.append(Answer(query.verdict.status, query.verdict.reason, matches, names, query.embeddings, share))
    return answers


def matches_of(item: ItemRow, merged: Mapping[int, int]) -> list[StoredMatch]:
    """Return an item's matches, with each SKU in `merged` as the one that it went into. Their confidences add up."""
    matches: dict[int, StoredMatch] = {}
    for match in map(StoredMatch._make, item.matches):
        sku = merged.get(match.sku_id, match.sku_id)
        if first := matches.get(sku):
            match = first._replace(confidence=min(round(first.confidence + match.confidence, 4), 1.0))
        matches[sku] = match._replace(sku_id=sku)
    return list(matches.values())


def give_answer(item: ItemRow, given: Answer) -> ItemRow:
    """Give an item its answer, and return the item. A SKU that a person has set stays."""
    item.status, item.reason, item.matches = given.status, given.reason, given.matches
    if not item.corrected:
        item.sku_id = None if given.status == Status.UNKNOWN else given.matches[0].sku_id
    return item


def store_answers(session: Session, scan: ScanRow, answers: dict[ItemRow, Answer]) -> None:
    """Store the answers of some items, new or not."""
    for item, each in answers.items():
        give_answer(item, each)
        scan.stranger_share = each.stranger_share
    session.add_all(answers)
    session.flush()
    store_embeddings(session, {item.id: each.embeddings for item, each in answers.items()})
    remember_names(session, scan, {sku: name for each in answers.values() for sku, name in each.names.items()})


def store_embeddings(session: Session, embeddings: Mapping[int, Mapping[str, Floats]]) -> None:
    """Replace all the embeddings of the items with these ids. Each item's are given by the encoder's id."""
    rows = [
        {"item_id": item, "model": model, "vector": vector.astype(VECTOR_TYPE).tobytes()}
        for item, own in embeddings.items()
        for model, vector in own.items()
    ]
    session.execute(delete(ItemEmbeddingRow).where(ItemEmbeddingRow.item_id.in_(embeddings)))
    if rows:
        session.execute(insert(ItemEmbeddingRow), rows)


def read_item_embeddings(session: Session, scan: ScanRow, context: Context) -> defaultdict[int, dict[str, Floats]]:
    """Return, by each item's id, the embeddings that it has by the context's encoders."""
    models = [context.model, context.first.model]
    query = select(ItemEmbeddingRow).join(ItemRow).where(ItemRow.scan_id == scan.id, ItemEmbeddingRow.model.in_(models))
    embeddings = defaultdict[int, dict[str, Floats]](dict)
    for row in session.scalars(query):
        embeddings[row.item_id][row.model] = l2_normalise(np.frombuffer(row.vector, VECTOR_TYPE).astype(np.float32))
    return embeddings


def note_models(scan: ScanRow, context: Context) -> None:
    """Record the encoders that have recognised a scan's items."""
    scan.model, scan.draft_model = context.model, context.draft.context.model if context.draft else None
