"""The `skulens history` and `skulens undo` commands."""

from itertools import islice
from typing import Annotated

import typer

from skulens.cli.changes import print_changes
from skulens.cli.client import Client, as_utf8, segment
from skulens.cli.job_progress import finish
from skulens.cli.options import AsJson, Wait
from skulens.cli.output import print_json, say


def history(
    client: Client,
    sku: Annotated[str | None, typer.Argument(metavar="[SKU]", help="Only the changes to this SKU.")] = None,
    job: Annotated[str | None, typer.Option(metavar="ID", help="Only those of this import.")] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Only those of the key with this name.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="How many to list; 0 for all.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List who changed what in the catalogue, newest first."""
    changes = client.api.changes.list(sku=sku and as_utf8(sku), job=job and as_utf8(job), key=by and as_utf8(by))
    found = [change.to_json() for change in islice(changes, limit or None)]
    if as_json:
        print_json(found)
    elif found:
        print_changes(found)
        say(*(["There are older ones. Give a higher --limit."] if next(changes, None) else []))
    else:
        say("History holds no such change." if sku or job or by else "History holds no change.")


def undo(
    client: Client,
    target: Annotated[str, typer.Argument(metavar="ID", help="A change, such as chg_12, or an import, such as job_3.")],
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Undo one change, or all that an import did. What was changed since stays."""
    if target.startswith("job_"):
        finish(client, client.submit(f"/v1/imports/{segment(target)}/undo"), wait=wait, as_json=as_json)
        return
    change = client.call("POST", f"/v1/changes/{segment(target)}/undo")
    if as_json:
        print_json(change)
    else:
        print_changes([change])
        say(f"{target} is undone. To make it again, run `skulens undo {change['id']}`.")
