"""The `calibrate` job on a large catalogue: its time, and its process's peak memory (Linux).

    python benchmarks/calibration_speed.py [--skus N] [--references N]

The embeddings are those of `synthetic.py`, in SQLite, and the job runs as a worker would run it. Exits with 1 on a
miss.
"""

import argparse
import os
import resource
import sys
import tempfile
import threading
import time

from synthetic import Synthetic

from skulens.calibration.jobs import CALIBRATE, Calibrate
from skulens.core.database import Database
from skulens.core.settings import Settings
from skulens.jobs.claims import claim_next
from skulens.jobs.schemas import Queue
from skulens.jobs.service import get_job
from skulens.jobs.submission import Order, submit
from skulens.registry.builtin_models import DEFAULT
from skulens.server.bootstrap import prepare
from skulens_worker.runtime.runner import run_job

MOST_SECONDS = 300
MOST_MEMORY = 4e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--skus", type=int, default=50_000)
    parser.add_argument("--references", type=int, default=10, help="of each")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        own = {"DATA_DIR": data, "ADMIN_KEY": "only-for-the-benchmark", "MODEL": DEFAULT}
        os.environ.update({f"SKULENS_{name}": own.get(name, "") for name in (*own, "DATABASE_URL", "STORAGE_URL")})
        prepare(settings := Settings())
        Synthetic(options.skus).fill(db := Database(settings.database), options.references)
        job, start = submit(db, Order(CALIBRATE, Calibrate())), time.perf_counter()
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
