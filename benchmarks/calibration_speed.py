"""The `calibrate` job on a large catalogue: its time, and its process's peak memory (Linux).

    python benchmarks/calibration_speed.py [--skus N] [--references N]

The embeddings are synthetic: clusters of brands and products in 768 dimensions, under shared changes of light. They are
written straight into a new SQLite database, and the job runs as a worker would run it. Exits with 1 on a miss.
"""

import argparse
import os
import resource
import sys
import tempfile
import threading
import time

import numpy as np
from sqlalchemy import insert

from skulens.catalogue.tables import ChangeRow, EmbeddingRow, ReferenceRow, SkuRow
from skulens.database import Database
from skulens.jobs.claims import claim_next
from skulens.jobs.schemas import Queue
from skulens.jobs.service import get_job
from skulens.jobs.submitting import Order, submit
from skulens.matching.references import unit
from skulens.registry.builtin import DEFAULT
from skulens.server.bootstrap import prepare
from skulens.settings import Settings
from skulens_worker.runner import run_job

MOST_SECONDS = 300
MOST_MEMORY = 4e9
DIMENSION = 768
BRAND = 20  # SKUs


def fill(db: Database, skus: int, each: int) -> None:
    """Every other SKU's first reference is a packshot."""
    chance = np.random.default_rng(0)

    def directions(*count: int) -> np.ndarray:
        return unit(chance.standard_normal((*count, DIMENSION), np.float32))

    (common, studio), light = directions(2), directions(32)
    for start in range(1, skus + 1, 50 * BRAND):
        numbers = np.arange(start, min(start + 50 * BRAND, skus + 1))
        products = directions(50)[(numbers - start) // BRAND] + 0.25 * directions(len(numbers))
        owners, ids = np.repeat(numbers, each), np.arange(len(numbers) * each) + start * each
        packshots = (ids % each == 0) & (owners % 2 == 0)
        changes = np.where(packshots[:, None], studio, chance.normal(0, 0.15, (len(ids), len(light))) @ light)
        vectors = unit(2 * common + np.repeat(products, each, axis=0) + changes + 0.8 * directions(len(ids)))
        fixed = {"barcodes": [], "labels": {}, "active": True, "search_text": "", "name": ""}
        with db.write() as session:
            session.execute(insert(SkuRow), [{"id": n, "code": str(n), **fixed} for n in numbers.tolist()])
            session.execute(insert(ChangeRow), [{"sku_id": n, "version": 1} for n in numbers.tolist()])
            rows = zip(ids.tolist(), owners.tolist(), packshots.tolist(), strict=True)
            session.execute(
                insert(ReferenceRow),
                [
                    {"id": i, "sku_id": sku, "sha256": str(i), "studio": white, "media_type": "", "filename": ""}
                    for i, sku, white in rows
                ],
            )
            rows = zip(ids.tolist(), vectors.astype("<f4"), strict=True)
            session.execute(
                insert(EmbeddingRow), [{"reference_id": i, "model": DEFAULT, "vector": v.tobytes()} for i, v in rows]
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--skus", type=int, default=50_000)
    parser.add_argument("--references", type=int, default=10, help="of each")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        own = {"DATA_DIR": data, "ADMIN_KEY": "only-for-the-benchmark", "MODEL": DEFAULT}
        os.environ.update({f"SKULENS_{name}": own.get(name, "") for name in (*own, "DATABASE_URL", "STORAGE_URL")})
        prepare(settings := Settings())
        fill(db := Database(settings.database), options.skus, options.references)
        job, start = submit(db, Order(kind="calibrate", parameters={})), time.perf_counter()
        run_job(claim_next(db, Queue.CPU), Queue.CPU, settings, threading.Event())
        seconds, job = time.perf_counter() - start, get_job(db, job_id=job.id)
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(job.result or sys.exit(str(job.error)))
    print(f"Time: {seconds:.0f} s, which is {seconds / MOST_SECONDS:.0%} of the limit")
    print(f"Memory: {memory / 1e9:.2f} GB, which is {memory / MOST_MEMORY:.0%} of the limit")
    if seconds >= MOST_SECONDS or memory >= MOST_MEMORY:
        sys.exit("Missed.")


if __name__ == "__main__":
    main()
