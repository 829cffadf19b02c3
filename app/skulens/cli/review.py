"""The `skulens feedback` and `skulens review` commands."""

from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.client import Client, Json, segment, without_none
from skulens.cli.commands import listing_group
from skulens.cli.options import AsJson, Id, Sku, Target
from skulens.cli.output import counted, print_list, say
from skulens.cli.transfers import download_file

Image = Annotated[Path, typer.Argument(metavar="IMAGE", exists=True, dir_okay=False)]
Box = Annotated[str | None, typer.Option(help="On a photo: '[x, y, width, height]'.")]
Count = Annotated[int, typer.Argument(metavar="COUNT", help="0 keeps no more.")]
Days = Annotated[int | None, typer.Option(help="How long to keep each.")]
Crops = Annotated[list[str], typer.Argument(metavar="ID...")]
NewName = Annotated[str | None, typer.Option(help="Creates the SKU with this name, if it is missing.")]

review = listing_group("Work through the crops that lookups were unsure of.")


def feedback(client: Client, sku: Sku, image: Image, box: Box = None, name: NewName = None) -> None:
    """Confirm or correct a lookup: its crop becomes a reference of the SKU."""
    fields = {field: value for field, value in {"sku": sku, "box": box, "name": name}.items() if value}
    answer = client.call("POST", "/v1/feedback", data=fields, files={"image": image})
    if answer["review"]:
        say(f"It waits in the review queue as {answer['review']}, until an operator accepts it.")
    else:
        _print_added(answer)


@review.api_command("list")
def list_crops(client: Client, as_json: AsJson = False) -> None:
    """List the kept crops, oldest first."""
    found = client.items("/v1/review/crops")
    if found or as_json:
        rows = ((crop["id"], crop["filename"], crop["status"], _nearest(crop), _proposal(crop)) for crop in found)
        print_list(found, ("Id", "File", "Status", "Nearest", "Proposed"), rows, as_json=as_json)
    else:
        kept = client.call("GET", "/v1/review")["limit"]
        say("No crop is waiting." if kept else "Unsure crops are not kept. To keep some: `skulens review keep 1000`.")


@review.api_command()
def keep(client: Client, limit: Count, days: Days = None) -> None:
    """Keep up to this many crops that were not a match."""
    queue = client.call("PATCH", "/v1/review", json=without_none(limit=limit, days=days))
    say(f"Up to {counted(queue['limit'], 'crop')} will be kept, for {counted(queue['days'], 'day')} each.")


@review.api_command()
def groups(client: Client, as_json: AsJson = False) -> None:
    """List groups of unknown crops that look alike."""
    found = client.call("GET", "/v1/review/groups")["items"]
    rows = ((" ".join(group["crops"]), _nearest(group)) for group in found)
    print_list(found, ("Crops", "Nearest"), rows, as_json=as_json, if_empty="No unknown crop has a look-alike.")


@review.api_command()
def save(client: Client, crop: Id, out: Target = None) -> None:
    """Save a kept crop's picture."""
    download_file(client, f"/v1/review/crops/{segment(crop)}/image", out or Path(f"{segment(crop)}.jpg"))


@review.api_command()
def resolve(client: Client, sku: Sku, crops: Crops, name: NewName = None) -> None:
    """Make kept crops references of a SKU."""
    _print_added(client.call("POST", "/v1/review/resolve", json=without_none(sku=sku, crops=crops, name=name or None)))


@review.api_command()
def accept(client: Client, crops: Crops) -> None:
    """Accept what field keys have proposed for these crops."""
    for crop in crops:
        _print_added(client.call("POST", "/v1/review/resolve", json={"crops": [crop]}))


@review.api_command()
def dismiss(client: Client, crops: Crops) -> None:
    """Delete kept crops."""
    client.call("POST", "/v1/review/dismiss", json={"crops": crops})
    say(f"Dismissed {counted(len(crops), 'crop')}.")


def _nearest(item: Json) -> str:
    """List the three nearest SKUs of a crop or a group, with their confidences."""
    return ", ".join(f"{match['sku']} ({match['confidence']:.0%})" for match in item["matches"][:3])


def _proposal(crop: Json) -> str:
    proposal = crop["proposal"]
    return (
        f"{proposal['sku']} {proposal['name']}{' (new)' * proposal['is_new']}, by {proposal['key']}" if proposal else ""
    )


def _print_added(answer: Json) -> None:
    new = sum(reference["created"] for reference in answer["references"])
    say(f"{answer['references'][0]['sku']}: {counted(new, 'new reference')}.")
