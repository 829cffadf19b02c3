"""The active SKUs' references, with one model's embeddings, as the matcher takes them."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from skulens.catalogue.schemas import Kind
from skulens.catalogue.tables import VECTOR_TYPE, EmbeddingRow, ReferenceRow, SkuRow
from skulens.matching.references import Ids, References


class Embedded(NamedTuple):
    ids: Ids  # rising within each SKU
    references: References


def read_embedded(session: Session, model: str, *only: ColumnElement[bool], precision: str = VECTOR_TYPE) -> Embedded:
    """Read in pieces, straight into arrays."""
    query = (
        select(
            ReferenceRow.id, SkuRow.id, ReferenceRow.kind, ReferenceRow.studio, ReferenceRow.group, EmbeddingRow.vector
        )
        .join_from(SkuRow, ReferenceRow)
        .join(EmbeddingRow)
        .where(SkuRow.active, EmbeddingRow.model == model, *only)
    )
    count = session.execute(query.with_only_columns(func.count())).scalar_one()
    vectors, numbers = np.empty((0, 1), precision), np.empty((count, 5), np.int64)
    groups: dict[str | int, int] = {}
    rows = session.execute(query.order_by(ReferenceRow.id).execution_options(yield_per=2_000))
    for i, (number, sku, kind, studio, group, content) in enumerate(rows):
        vector = np.frombuffer(content, VECTOR_TYPE)
        vectors = vectors if i else np.empty((count, len(vector)), precision)
        vectors[i], packshot = vector, kind == Kind.PACKSHOT if kind else studio
        numbers[i] = number, sku, packshot, kind is not None, groups.setdefault(group or number, i)
    ids, skus, packshots, stated, photos = numbers.T.copy()
    return Embedded(
        ids, References(vectors=vectors, skus=skus, packshot=packshots > 0, stated=stated > 0, groups=photos)
    )
