"""Runs a claimed job in a child process, so that a cancel or an out-of-memory kill takes nothing else down."""

import subprocess
import threading
from contextlib import suppress

from skulens.jobs.claims import Claim, ClaimLost
from skulens.processes import start_child

_RENEW_SECONDS = 1.0


def run_job(claim: Claim, stopping: threading.Event) -> None:
    """Return when the job has ended, was cancelled or lost, or was put back because `stopping` is set."""
    with suppress(ClaimLost), start_child("skulens_worker.attempt", str(claim.job), claim.token) as child:
        try:
            while not stopping.is_set() and claim.renew():
                with suppress(subprocess.TimeoutExpired):
                    status = child.wait(_RENEW_SECONDS)
                    if not stopping.is_set():
                        claim.died(_cause(status))  # a job that recorded its own end is no longer ours
        finally:
            child.kill()
            child.wait()
        claim.release()


def _cause(status: int) -> str:
    if status == -9:
        return "its process was killed, perhaps for lack of memory"
    return f"its process ended with status {status}"
