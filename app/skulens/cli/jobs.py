"""The `skulens jobs` commands."""

from pathlib import Path

from skulens.cli.client import Client, Json, as_utf8, segment
from skulens.cli.commands import listing_group
from skulens.cli.job_progress import describe, finish, job_route
from skulens.cli.options import AsJson, Id, Target
from skulens.cli.output import print_json, print_list, print_table, say
from skulens.cli.results import show_result
from skulens.cli.transfers import download_file

_EPOCH_FORMATS = {"epoch": "", "loss": ".4f", "spread": ".3f", "seconds": ".1f"}

jobs = listing_group("Follow, cancel, retry and delete jobs.")


@jobs.api_command("list")
def list_jobs(client: Client, as_json: AsJson = False) -> None:
    """List jobs, newest first."""
    found = client.items("/v1/jobs")
    print_list(found, ("Id", "Kind", "State", "Done", "Message"), map(_row, found), as_json=as_json)


@jobs.api_command()
def show(client: Client, job_id: Id, as_json: AsJson = False) -> None:
    """Show a job's state, its figures for each epoch, and its result."""
    job = client.call("GET", job_route(job_id))
    if as_json:
        print_json(job)
        return
    say(f"{describe(job)} ({job['kind']}, {job['state']})")
    if job["epochs"]:
        columns = [name for name in _EPOCH_FORMATS if name in job["epochs"][0]]  # a detector's have no spread
        rows = ([format(epoch[name], _EPOCH_FORMATS[name]) for name in columns] for epoch in job["epochs"])
        print_table([name.capitalize() for name in columns], rows)
    if job["error"]:
        say(job["error"]["detail"])
    if job["result"]:
        show_result(job)


@jobs.api_command()
def follow(client: Client, job_id: Id, as_json: AsJson = False) -> None:
    """Show a job's progress until it ends."""
    finish(client, client.call("GET", job_route(job_id)), wait=True, as_json=as_json)


@jobs.api_command()
def log(client: Client, job_id: Id) -> None:
    """Print a job's log."""
    say(*client.api.jobs.log(as_utf8(job_id)).splitlines())


@jobs.api_command()
def report(client: Client, job_id: Id, out: Target = None) -> None:
    """Save a job's report, which is one HTML file."""
    download_file(client, f"{job_route(job_id)}/report", out or Path(f"{segment(job_id)}-report.html"))


@jobs.api_command()
def problems(client: Client, job_id: Id, out: Target = None) -> None:
    """Save all that an import left out, as CSV."""
    download_file(client, f"{job_route(job_id)}/problems", out or Path(f"{segment(job_id)}-problems.csv"))


@jobs.api_command()
def changes(client: Client, job_id: Id, out: Target = None) -> None:
    """Save all that a dry run of an import would change, as CSV."""
    download_file(client, f"{job_route(job_id)}/changes", out or Path(f"{segment(job_id)}-changes.csv"))


@jobs.api_command()
def retry(client: Client, job_id: Id) -> None:
    """Queue a failed or cancelled job again."""
    client.call("POST", f"{job_route(job_id)}/retry")
    say(f"{job_id} is queued again.")


@jobs.api_command()
def cancel(client: Client, job_id: Id) -> None:
    """Stop a queued or running job."""
    state = client.call("POST", f"{job_route(job_id)}/cancel")["state"]
    say(f"{job_id} is being stopped." if state == "running" else f"{job_id} has ended: {state}.")


@jobs.api_command()
def delete(client: Client, job_id: Id) -> None:
    """Delete a job that has ended, with its log, report and checkpoint."""
    client.call("DELETE", job_route(job_id))
    say(f"Deleted {job_id}.")


def _row(job: Json) -> tuple[str, ...]:
    message = job["error"]["detail"] if job["error"] else job["progress"]["message"]
    return job["id"], job["kind"], job["state"], f"{job['progress']['fraction']:.0%}", message
