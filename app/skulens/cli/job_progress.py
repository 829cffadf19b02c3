"""Functions that wait for a job with a progress bar, and report how it ended."""

import time
from pathlib import Path

import typer

from skulens.cli.client import Client, Failure, Json, segment
from skulens.cli.output import print_json, progress_bar, say, warn
from skulens.cli.results import show_result
from skulens.cli.transfers import download_file
from skulens.core.text import printable
from skulens_client import Job, JobFailed

_LOG_INTERVAL_SECONDS = 30  # between two lines of progress, where there is no terminal for a bar


def job_route(job_id: str) -> str:
    """Return the path of a job in the API."""
    return f"/v1/jobs/{segment(job_id)}"


def finish(client: Client, job: Json, *, wait: bool, as_json: bool) -> Json:
    """Follow a job if `wait` is set, print its result, and return it. Raise `Failure` if it failed or was cancelled."""
    job = follow(client, job) if wait else job
    if as_json:
        print_json(job)
    elif job["state"] == "succeeded":
        show_result(job)
    elif not wait:
        say(job["id"])
    require_success(job)
    return job


def download_output(client: Client, job: Json, output: str, target: Path) -> Json:
    """Follow a job, save one of its outputs, and return the ended job.

    The job is then deleted, or the service would keep a copy of the file.
    """
    job = follow(client, job)
    require_success(job)
    download_file(client, f"{job_route(job['id'])}/{output}", target)
    client.call("DELETE", job_route(job["id"]))
    return job


def require_success(job: Json) -> None:
    """Raise `Failure` if a job has failed or was cancelled."""
    if job["state"] == "failed":
        raise Failure(f"{job['id']} failed. {job['error']['detail']}")
    if job["state"] == "cancelled":
        raise Failure(f"{job['id']} was cancelled.")


def follow(client: Client, job: Json) -> Json:
    """Show a job's progress until it ends, and return it as it then is. Ctrl-C leaves the job running."""
    logged_at = 0.0
    try:
        with progress_bar(count=False) as bar:
            task = bar.add_task("", total=1)

            def show(running: Job) -> None:
                nonlocal logged_at
                line = describe(running.to_json())
                bar.update(task, completed=running.progress.fraction, description=line)
                if bar.disable and time.monotonic() - logged_at > _LOG_INTERVAL_SECONDS:
                    logged_at = time.monotonic()
                    warn(line)

            return client.api.jobs.wait(job["id"], timeout=None, progress=show).to_json()
    except JobFailed as failure:
        return failure.job.to_json()
    except KeyboardInterrupt:
        warn(f"{job['id']} goes on. Run `skulens jobs follow {job['id']}`, or `skulens jobs cancel {job['id']}`.")
        raise typer.Exit(130) from None


def describe(job: Json) -> str:
    """Return one line with a job's id, its progress and the time left."""
    progress = job["progress"]
    seconds = progress["seconds_left"]
    left = "" if seconds is None else f", about {seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02} left"
    return printable(f"{job['id']} {progress['fraction']:.0%}{left}: {progress['message']}")
