"""One attempt at one job, as a process of its own: `python -m skulens_worker.attempt JOB CLAIM`."""

import logging
import os
import sys
import time
from contextlib import suppress

from skulens.database import Database
from skulens.jobs.claims import Claim, ClaimLost
from skulens.jobs.service import JOB_IDS
from skulens.processes import follow_parent, log_to_stderr
from skulens.settings import Settings, read_settings
from skulens_worker.context import Context, JobFailed
from skulens_worker.kinds import KINDS

log = logging.getLogger("skulens_worker.attempt")

_LOG_SECONDS = 5


def attempt(claim: Claim, settings: Settings) -> None:
    kind, parameters = claim.task()
    name = f"{JOB_IDS.show(claim.job)} ({kind})"
    next_log = 0.0

    def report(fraction: float, message: str) -> None:
        nonlocal next_log
        claim.report(fraction, message)
        if time.monotonic() >= next_log:
            next_log = time.monotonic() + _LOG_SECONDS
            log.info("%s %3.0f%% %s", name, 100 * fraction, message)

    try:
        result = KINDS[kind](Context(settings, report), **parameters)
    except ClaimLost:
        raise
    except JobFailed as error:
        log.error("%s failed. %s", name, error.detail)
        claim.fail(error.code, error.detail)
    except Exception as error:
        log.exception("%s failed.", name)
        claim.fail("internal_error", f"The job failed with {type(error).__name__}; the service's log has the cause.")
    else:
        claim.succeed(result)
        log.info("%s succeeded.", name)


def main() -> None:
    follow_parent(lambda: os._exit(1))
    log_to_stderr()
    settings = read_settings()
    with suppress(ClaimLost):
        attempt(Claim(Database(settings.database), int(sys.argv[1]), sys.argv[2]), settings)


if __name__ == "__main__":
    main()
