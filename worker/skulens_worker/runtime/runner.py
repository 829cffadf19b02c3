"""Running a claimed job in a child process, so that a cancel or an out-of-memory kill takes nothing else down."""

import os
import shutil
import subprocess
import threading
from contextlib import suppress

from skulens.core.processes import start_child
from skulens.core.settings import Settings
from skulens.jobs.claims import Claim, ClaimLost, live_tokens
from skulens.jobs.schemas import Queue
from skulens_worker.runtime.attempt import scratch_of

JOBS_AT_ONCE = {Queue.GPU: 1, Queue.CPU: 2}

_RENEW_SECONDS = 1.0
_EXIT_SECONDS = 60  # for a job that has ended to tidy up
_NICENESS = {Queue.GPU: 10, Queue.CPU: 5}  # lookups come first
# A training thread that spins while it waits for one that a lookup has displaced only takes the core from others.
_VARIABLES = {"OMP_WAIT_POLICY": "PASSIVE"}


def run_job(claim: Claim, queue: Queue, settings: Settings, stopping: threading.Event) -> None:
    """Run one attempt, and wait until the job has ended, is cancelled or lost, or is put back as `stopping` is set."""
    _clear_leftovers(claim, settings)
    variables = _VARIABLES | {"SKULENS_WEIGHTS_DIR": str(settings.weights_dir or "")}  # absolute, as an attempt moves
    child = start_child("skulens_worker.runtime.attempt", str(claim.job), claim.token, **variables)
    with suppress(ClaimLost), child:
        try:
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS[queue])
            _watch(child, claim, stopping)
        finally:
            child.kill()
            child.wait()
            shutil.rmtree(scratch_of(claim, settings), ignore_errors=True)
        claim.release()


def _watch(child: subprocess.Popen[bytes], claim: Claim, stopping: threading.Event) -> None:
    """Renew the lease while the child runs. Return if it must be stopped; raise `ClaimLost` once the job has ended."""
    try:
        while not stopping.is_set() and claim.renew():
            with suppress(subprocess.TimeoutExpired):
                status = child.wait(_RENEW_SECONDS)
                if not stopping.is_set():
                    claim.died(_cause(status))  # a job that recorded its own end is no longer ours
    except ClaimLost:
        with suppress(subprocess.TimeoutExpired):  # if another attempt has the job, this one ends at its next report
            child.wait(_EXIT_SECONDS)
        raise


def _clear_leftovers(claim: Claim, settings: Settings) -> None:
    """Remove the scratch folders that killed workers left."""
    folders = list(settings.work_dir.glob("*"))  # first: an attempt has its claim before it has its folder
    live = live_tokens(claim.db)
    for folder in folders:
        if folder.name not in live:
            shutil.rmtree(folder, ignore_errors=True)


def _cause(status: int) -> str:
    if status == -9:
        return "its process was killed, perhaps for lack of memory"
    return f"its process ended with status {status}"
