"""The active SKUs' references, with one model's embeddings, as the matcher takes them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.schemas import Kind
from skulens.catalogue.tables import VECTOR_TYPE, EmbeddingRow, ReferenceRow, SkuRow
from skulens.matching.references import Ids, References


class Embedded(NamedTuple):
    ids: Ids
    references: References


def read_embedded(
    session: Session, model: str, *, skus: Collection[int] | None = None, precision: str = VECTOR_TYPE
) -> Embedded:
    """All of them in the order of their ids, or those of `skus` in any order. Read in pieces, straight into arrays."""
    query = (
        select(
            ReferenceRow.id, SkuRow.id, ReferenceRow.kind, ReferenceRow.studio, ReferenceRow.group, EmbeddingRow.vector
        )
        .join_from(SkuRow, ReferenceRow)
        .join(EmbeddingRow)
        .where(SkuRow.active, EmbeddingRow.model == model)
    )
    if skus is None:
        query = query.order_by(ReferenceRow.id).execution_options(yield_per=2_000)
    else:
        query = query.where(SkuRow.id.in_(skus))
    content, numbers, groups = bytearray(), [np.empty((5, 0), np.int64)], dict[str | int, int]()
    for rows in session.connection().execute(query).partitions(2_000):
        ids, owners, kinds, studio, named, vectors = zip(*rows, strict=True)
        content += np.frombuffer(b"".join(vectors), VECTOR_TYPE).astype(precision, copy=False).data
        packshot = [kind == Kind.PACKSHOT if kind else looks for kind, looks in zip(kinds, studio, strict=True)]
        photos = [groups.setdefault(name or number, len(groups)) for name, number in zip(named, ids, strict=True)]
        numbers.append(np.array([ids, owners, packshot, [kind is not None for kind in kinds], photos], np.int64))
    found, of_skus, packshots, stated, of_photos = np.concatenate(numbers, axis=1)
    matrix = np.frombuffer(content, precision).reshape((len(found), -1) if len(found) else (0, 1))
    return Embedded(
        found, References(vectors=matrix, skus=of_skus, packshot=packshots > 0, stated=stated > 0, groups=of_photos)
    )
