"""One attempt at one job, as a process of its own: `python -m skulens_worker.runtime.attempt JOB CLAIM`."""

import logging
import os
import sys
from contextlib import chdir, suppress
from importlib import import_module
from pathlib import Path

from sqlalchemy.exc import OperationalError

from skulens.core.database import Database
from skulens.core.problems import Problem, is_disk_full
from skulens.core.processes import follow_parent, log_to_stderr
from skulens.core.settings import Settings, read_settings
from skulens.jobs.claims import Claim, ClaimLost
from skulens.jobs.context import CatchUpNeeded, Context, JobFailed, Outcome
from skulens.jobs.files import job_folder
from skulens.jobs.service import BAD_UPLOAD
from skulens.jobs.tables import JOB_IDS
from skulens.recipes.errors import TrainingError
from skulens.server.subjects import JOB_KINDS
from skulens.storage import StorageError, open_store
from skulens_worker.runtime.reporter import Reporter, logging_to

log = logging.getLogger("skulens_worker.runtime.attempt")


def scratch_of(claim: Claim, settings: Settings) -> Path:
    """Return an attempt's working directory."""
    return settings.work_dir / claim.token


def attempt(claim: Claim, settings: Settings) -> None:
    """Run a claimed job in this process, record how it ended, and delete the files that it no longer needs."""
    job, files = claim.spec(), open_store(settings)
    context = Context(settings=settings, files=files, claim=claim, job=job, report=Reporter(claim))
    scratch = scratch_of(claim, settings)
    try:
        scratch.mkdir(parents=True)
        with chdir(scratch), logging_to(claim):
            outcome = _run_and_commit(context)
    except ClaimLost:
        raise
    except (StorageError, OperationalError) as error:
        part = "file store" if isinstance(error, StorageError) else "database"
        log.error("The %s failed: %s", part, error)
        cause = f"the {part}'s disk was full" if is_disk_full(error) else f"the {part} could not be used"
        claim.died(cause, outage=True)
    except Exception as error:
        code, detail = _describe_failure(error, context)
        log.error("Failed. %s", detail)
        claim.fail(code, detail)
        if job.upload and code in BAD_UPLOAD:
            files.delete(job.upload)
    else:
        log.info("Succeeded." if outcome else "Cancelled.")
        if outcome:
            files.delete_folder(f"{job_folder(claim.job)}/saved")
        if outcome and job.upload and not outcome.keeps_upload:
            files.delete(job.upload)


def _run_and_commit(context: Context) -> Outcome | None:
    """Call the job's runner, and commit its outcome. Return None if it was cancelled at the last moment."""
    kind = next((kind for kind in JOB_KINDS if kind.name == context.job.kind), None)
    if kind is None:
        raise JobFailed("internal_error", f"This worker knows no {context.job.kind} jobs. Upgrade it, and retry.")
    context.report(0.0, "Starting")
    outcome: Outcome = import_module(kind.runner).run(context, **context.job.parameters)
    for output, path in outcome.outputs.items():
        assert output in kind.files.outputs, f"{kind.name} does not declare the output {output}"
        context.files.put_path(f"{job_folder(context.claim.job)}/{output}", path)
    while True:
        with suppress(CatchUpNeeded):
            done = context.claim.succeed(outcome.result, outputs=list(outcome.outputs), record=outcome.record)
            return outcome if done else None
        outcome.catch_up()


def _describe_failure(error: Exception, context: Context) -> tuple[str, str]:
    """Return the code and the detail of the job's error. Log the traceback of an unexpected one."""
    if isinstance(error, Problem | TrainingError):
        return error.code, str(error)
    if is_disk_full(error):
        return "disk_full", f"The worker's disk is full. Make room in {context.settings.work_dir}, and retry the job."
    with logging_to(context.claim):
        log.exception("The job failed unexpectedly.")
    return "internal_error", f"The job failed with {type(error).__name__}; its log has the cause."


def main() -> None:
    """Make the attempt that the command line names."""
    job, token = int(sys.argv[1]), sys.argv[2]
    follow_parent(lambda: os._exit(1))
    log_to_stderr(prefix=f"{JOB_IDS.show(job)}: ")
    settings = read_settings()
    with suppress(ClaimLost):
        attempt(Claim(Database(settings.database), job, token), settings)


if __name__ == "__main__":
    main()
