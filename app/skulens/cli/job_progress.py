"""Waiting for a job, with a progress bar."""

import time
import uuid
from typing import Annotated, Any

import typer

from skulens.cli.client import Client, Failure, Refused, Unreachable, segment
from skulens.cli.output import print_json, progress_bar, say, warn
from skulens.cli.results import show_result
from skulens.core.text import printable

Wait = Annotated[bool, typer.Option(help="Follow the job to its end. With --no-wait, print its id.")]

_POLL_SECONDS = 0.5
_PATIENCE = 120  # seconds for a service that is restarting
_QUIET_SECONDS = 30  # in a log, the time between two lines


def once() -> dict[str, str]:
    """Headers that make a submission one job, however often it has to be sent."""
    return {"Idempotency-Key": uuid.uuid4().hex}


def finish(client: Client, job: dict[str, Any], *, wait: bool, as_json: bool) -> None:
    """Follow a job and print what came of it. Raises `Failure` unless it succeeds."""
    job = follow(client, job) if wait else job
    if as_json:
        print_json(job)
    elif job["state"] == "succeeded":
        show_result(job)
    elif not wait:
        say(job["id"])
    require_success(job)


def require_success(job: dict[str, Any]) -> None:
    if job["state"] == "failed":
        raise Failure(f"{job['id']} failed. {job['error']['detail']}")
    if job["state"] == "cancelled":
        raise Failure(f"{job['id']} was cancelled.")


def follow(client: Client, job: dict[str, Any]) -> dict[str, Any]:
    heard_at, said_at = time.monotonic(), 0.0
    try:
        with progress_bar(count=False) as bar:
            task = bar.add_task("", total=1)
            while job["state"] in ("queued", "running"):
                bar.update(task, completed=job["progress"]["fraction"], description=(line := describe(job)))
                if bar.disable and time.monotonic() - said_at > _QUIET_SECONDS:
                    said_at = time.monotonic()
                    warn(line)
                time.sleep(_POLL_SECONDS)
                try:
                    job, heard_at = client.call("GET", f"/v1/jobs/{segment(job['id'])}"), time.monotonic()
                except (Unreachable, Refused) as error:
                    if time.monotonic() - heard_at > _PATIENCE or (isinstance(error, Refused) and error.status < 500):
                        raise
    except KeyboardInterrupt:
        warn(f"{job['id']} goes on. Run `skulens jobs follow {job['id']}`, or `skulens jobs cancel {job['id']}`.")
        raise typer.Exit(130) from None
    return job


def describe(job: dict[str, Any]) -> str:
    progress, left = job["progress"], ""
    if (seconds := progress["seconds_left"]) is not None:
        left = f", about {seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02} left"
    return printable(f"{job['id']} {progress['fraction']:.0%}{left}: {progress['message']}")
