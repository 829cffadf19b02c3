"""Running a claimed job in a child process, so that a cancel or an out-of-memory kill takes nothing else down."""

import logging
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from skulens.core.database import OUTAGES
from skulens.core.processes import start_child
from skulens.core.settings import Settings
from skulens.jobs.claims import OUTAGE_SECONDS, Claim, ClaimLost
from skulens.jobs.schemas import Queue
from skulens_worker.runtime.attempt import scratch_of
from skulens_worker.runtime.litter import clear_partial_encoders, clear_scratch_folders

log = logging.getLogger(__name__)

JOBS_AT_ONCE = {Queue.GPU: 1, Queue.CPU: 2}

_RENEW_SECONDS = 1.0
_EXIT_SECONDS = 60  # for a job that has ended to tidy up
_NICENESS = {Queue.GPU: 10, Queue.CPU: 5}  # lookups come first
# A training thread that spins while it waits for one that a lookup has displaced only takes the core from others.
_VARIABLES = {"OMP_WAIT_POLICY": "PASSIVE"}


def run_job(claim: Claim, queue: Queue, settings: Settings, stopping: threading.Event) -> None:
    """Run one attempt, and wait until the job has ended, is cancelled or lost, or is put back as `stopping` is set."""
    clear_scratch_folders(claim.db, settings)
    variables = _VARIABLES | {"SKULENS_WEIGHTS_DIR": str(settings.weights_dir or "")}  # absolute, as an attempt moves
    child = start_child("skulens_worker.runtime.attempt", str(claim.job), claim.token, **variables)
    with suppress(ClaimLost), child:
        try:
            if sys.platform != "win32":
                with suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS[queue])
            _watch(child, claim, stopping)
        finally:
            child.kill()
            child.wait()
            shutil.rmtree(scratch_of(claim, settings), ignore_errors=True)
            clear_partial_encoders(settings)
        claim.release()


def _watch(child: subprocess.Popen[bytes], claim: Claim, stopping: threading.Event) -> None:
    """Renew the lease while the child runs. Return if it must be stopped; raise `ClaimLost` once the job has ended."""
    outage = _Outage()
    try:
        while not stopping.is_set() and _may_go_on(claim, outage):
            with suppress(subprocess.TimeoutExpired):
                status = child.wait(_RENEW_SECONDS)
                if not stopping.is_set():
                    claim.died(_cause(status))  # a job that recorded its own end is no longer ours
    except ClaimLost:
        with suppress(subprocess.TimeoutExpired):  # if another attempt has the job, this one ends at its next report
            child.wait(_EXIT_SECONDS)
        raise


def _may_go_on(claim: Claim, outage: "_Outage") -> bool:
    """Renew the lease, and return whether the job is still wanted. A short outage of the database is waited out."""
    try:
        is_wanted = claim.renew()
    except OUTAGES as error:
        outage.note(error)
        return True
    outage.since = None
    return is_wanted


@dataclass
class _Outage:
    """The time since which the database has failed, if it does."""

    since: float | None = None

    def note(self, error: Exception) -> None:
        """Log the first failure, and raise one that comes after too long."""
        if self.since is None:
            self.since = time.monotonic()
            log.warning("A job's lease cannot be renewed, and it runs on: %s", getattr(error, "orig", error))
        elif time.monotonic() - self.since > OUTAGE_SECONDS:
            raise error


def _cause(status: int) -> str:
    if status == -9:
        return "its process was killed, perhaps for lack of memory"
    return f"its process ended with status {status}"
