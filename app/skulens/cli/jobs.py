"""`skulens jobs`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from skulens.cli.client import Client, Key, Url, segment
from skulens.cli.groups import listing_group
from skulens.cli.job_progress import describe, finish
from skulens.cli.output import AsJson, print_json, print_table, say
from skulens.cli.results import show_result
from skulens.cli.transfers import Target, fetch

JobId = Annotated[str, typer.Argument(metavar="ID")]

jobs = listing_group("Follow, cancel, retry and delete jobs.")


@jobs.command("list")
def list_jobs(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """List jobs, newest first."""
    found = list(Client(url, key).items("/v1/jobs"))
    if as_json:
        print_json(found)
    else:
        print_table(("Id", "Kind", "State", "Done", "Message"), map(_row, found))


@jobs.command()
def show(job_id: JobId, as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Show a job's state, its figures for each epoch, and its result."""
    job = Client(url, key).call("GET", _url(job_id))
    if as_json:
        print_json(job)
        return
    say(f"{describe(job)} ({job['kind']}, {job['state']})")
    if job["epochs"]:
        rows = ((e["epoch"], f"{e['loss']:.4f}", f"{e['spread']:.3f}", f"{e['seconds']:.1f}") for e in job["epochs"])
        print_table(("Epoch", "Loss", "Spread", "Seconds"), rows)
    if job["error"]:
        say(job["error"]["detail"])
    if job["result"]:
        show_result(job)


@jobs.command()
def follow(job_id: JobId, as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Show a job's progress until it ends."""
    client = Client(url, key)
    finish(client, client.call("GET", _url(job_id)), wait=True, as_json=as_json)


@jobs.command()
def log(job_id: JobId, url: Url = None, key: Key = None) -> None:
    """Print a job's log."""
    with Client(url, key).streaming(f"{_url(job_id)}/log") as response:
        for line in response.iter_lines():
            say(line)


@jobs.command()
def report(job_id: JobId, out: Target = None, url: Url = None, key: Key = None) -> None:
    """Save a job's report, which is one HTML file."""
    fetch(Client(url, key), f"{_url(job_id)}/report", out or Path(f"{segment(job_id)}-report.html"))


@jobs.command()
def problems(job_id: JobId, out: Target = None, url: Url = None, key: Key = None) -> None:
    """Save all that an import left out, as CSV."""
    fetch(Client(url, key), f"{_url(job_id)}/problems", out or Path(f"{segment(job_id)}-problems.csv"))


@jobs.command()
def retry(job_id: JobId, url: Url = None, key: Key = None) -> None:
    """Queue a failed or cancelled job again."""
    Client(url, key).call("POST", f"{_url(job_id)}/retry")
    say(f"{job_id} is queued again.")


@jobs.command()
def cancel(job_id: JobId, url: Url = None, key: Key = None) -> None:
    """Stop a queued or running job."""
    state = Client(url, key).call("POST", f"{_url(job_id)}/cancel")["state"]
    say(f"{job_id} is being stopped." if state == "running" else f"{job_id} has ended: {state}.")


@jobs.command()
def delete(job_id: JobId, url: Url = None, key: Key = None) -> None:
    """Delete a job that has ended, with its log, report and checkpoint."""
    Client(url, key).call("DELETE", _url(job_id))
    say(f"Deleted {job_id}.")


def _url(job_id: str) -> str:
    return f"/v1/jobs/{segment(job_id)}"


def _row(job: dict[str, Any]) -> tuple[str, ...]:
    message = job["error"]["detail"] if job["error"] else job["progress"]["message"]
    return job["id"], job["kind"], job["state"], f"{job['progress']['fraction']:.0%}", message
