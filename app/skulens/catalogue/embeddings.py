"""The active SKUs' references, with one model's embeddings, as the matcher takes them."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.dates import is_matched
from skulens.catalogue.schemas import Kind
from skulens.catalogue.tables import VECTOR_TYPE, EmbeddingRow, ReferenceRow, SkuRow
from skulens.matching.references import Floats, Ids, References

_ROWS_PER_READ = 2_000


def read_embeddings(
    session: Session,
    model: str,
    *,
    skus: Collection[int] | None = None,
    at: datetime | None = None,
    precision: str = VECTOR_TYPE,
    fill: Callable[[Sequence[str]], Sequence[Floats]] | None = None,
) -> tuple[Ids, References]:
    """Return the ids of the active SKUs' references, and those references with a model's embeddings.

    All of them come in the order of their ids, and those of `skus` in any order. Rows are read in batches, straight
    into arrays, so that a large catalogue fits in memory. A reference that has no embedding is left out, unless `fill`
    is there to make them from the pictures' SHA-256. Dates count as they do `at` that time, or now.
    """
    columns = ReferenceRow.id, SkuRow.id, ReferenceRow.kind, ReferenceRow.studio, ReferenceRow.group
    query = select(*columns, ReferenceRow.sha256, EmbeddingRow.vector).join_from(SkuRow, ReferenceRow)
    is_its_own = (EmbeddingRow.reference_id == ReferenceRow.id) & (EmbeddingRow.model == model)
    query = query.join(EmbeddingRow, is_its_own, isouter=fill is not None).where(is_matched(at))
    if skus is None:
        query = query.order_by(ReferenceRow.id).execution_options(yield_per=_ROWS_PER_READ)
    else:
        query = query.where(SkuRow.id.in_(skus))
    buffer = bytearray()
    batches = [np.empty((5, 0), np.int64)]
    group_ids: dict[str | int, int] = {}  # by the group's name; a reference that has none is a group of its own
    for rows in session.connection().execute(query).partitions(_ROWS_PER_READ):
        ids, sku_ids, kinds, studio, names, pictures, vectors = zip(*rows, strict=True)
        if fill and None in vectors:
            made = iter(fill([sha256 for sha256, vector in zip(pictures, vectors, strict=True) if vector is None]))
            vectors = tuple(vector or next(made).astype(VECTOR_TYPE).tobytes() for vector in vectors)
        buffer += np.frombuffer(b"".join(vectors), VECTOR_TYPE).astype(precision, copy=False).data
        is_packshot = [kind == Kind.PACKSHOT if kind else guess for kind, guess in zip(kinds, studio, strict=True)]
        photos = [group_ids.setdefault(name or number, len(group_ids)) for name, number in zip(names, ids, strict=True)]
        batches.append(np.array([ids, sku_ids, is_packshot, [kind is not None for kind in kinds], photos], np.int64))
    all_ids, all_skus, packshot, stated, groups = np.concatenate(batches, axis=1)
    matrix = np.frombuffer(buffer, precision).reshape((len(all_ids), -1) if len(all_ids) else (0, 1))
    return all_ids, References(vectors=matrix, skus=all_skus, packshot=packshot > 0, stated=stated > 0, groups=groups)
