"""`skulens jobs`."""

from typing import Annotated, Any

import typer

from skulens.cli.client import Client, Key, Url, segment
from skulens.cli.groups import listing_group
from skulens.cli.output import AsJson, print_json, print_table, say

JobId = Annotated[str, typer.Argument(metavar="ID")]

jobs = listing_group("List, retry and cancel jobs.")


@jobs.command("list")
def list_jobs(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """List jobs, newest first."""
    found = list(Client(url, key).items("/v1/jobs"))
    if as_json:
        print_json(found)
    else:
        print_table(("Id", "Kind", "State", "Done", "Message"), map(_row, found))


@jobs.command()
def retry(job_id: JobId, url: Url = None, key: Key = None) -> None:
    """Queue a failed or cancelled job again."""
    Client(url, key).call("POST", f"/v1/jobs/{segment(job_id)}/retry")
    say(f"{job_id} is queued again.")


@jobs.command()
def cancel(job_id: JobId, url: Url = None, key: Key = None) -> None:
    """Stop a queued or running job."""
    state = Client(url, key).call("POST", f"/v1/jobs/{segment(job_id)}/cancel")["state"]
    say(f"{job_id} is being stopped." if state == "running" else f"{job_id} has ended: {state}.")


def _row(job: dict[str, Any]) -> tuple[str, ...]:
    message = job["error"]["detail"] if job["error"] else job["progress"]["message"]
    return job["id"], job["kind"], job["state"], f"{job['progress']['fraction']:.0%}", message
