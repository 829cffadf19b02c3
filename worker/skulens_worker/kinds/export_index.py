"""The runner that exports the catalogue's embeddings."""

import json
from pathlib import Path
from zipfile import ZipFile

import faiss
import numpy as np
from sqlalchemy import select

from skulens.catalogue.dates import is_matched
from skulens.catalogue.tables import REFERENCE_IDS, VECTOR_TYPE, EmbeddingRow, ReferenceRow, SkuRow
from skulens.jobs.context import Context, Outcome, subrange
from skulens.jobs.schemas import Output
from skulens.registry.arithmetic import load_encoder
from skulens.vision.bundle import MANIFEST
from skulens_worker.steps.bundles import ensure_bundle
from skulens_worker.steps.embeddings import Embedder

_INDEX, _TABLE, _ZIP = Path("index.faiss"), Path("skus.jsonl"), Path("index.zip")


def run(context: Context, *, model: str) -> Outcome:
    """Write the catalogue as a plain FAISS index of one model's embeddings, with a table of each vector's SKU."""
    bundle = ensure_bundle(context, model, subrange(context.report, 0, 0.05))
    Embedder(context, model, load_encoder(bundle, context.settings)).fill(subrange(context.report, 0.05, 0.9))
    context.report(0.9, "Writing the index")
    index = faiss.IndexFlatIP(bundle.dimension)
    columns = select(ReferenceRow.id, SkuRow.code, SkuRow.name, EmbeddingRow.vector)
    embedded = columns.join_from(SkuRow, ReferenceRow).join(EmbeddingRow)
    references = embedded.where(is_matched(), EmbeddingRow.model == model).order_by(ReferenceRow.id)
    with context.db.read() as session, _TABLE.open("w", encoding="ascii") as table:
        for rows in session.execute(references.execution_options(yield_per=2_000)).partitions():
            for i, (number, code, name, _) in enumerate(rows, index.ntotal):
                line = {"id": i, "sku": code, "name": name, "reference": REFERENCE_IDS.show(number)}
                table.write(json.dumps(line) + "\n")
            index.add(np.stack([np.frombuffer(row.vector, VECTOR_TYPE) for row in rows]))
    faiss.write_index(index, str(_INDEX))
    with ZipFile(_ZIP, "w", strict_timestamps=False) as archive:
        for path in (_INDEX, _TABLE, bundle.folder / MANIFEST):
            archive.write(path, path.name)
    return Outcome({"model": model, "references": index.ntotal}, outputs={Output.INDEX: _ZIP})
