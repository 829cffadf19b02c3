"""`skulens feedback` and `skulens review`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from skulens.cli.catalogue import Code
from skulens.cli.client import Client, Key, Url, as_utf8, segment
from skulens.cli.groups import listing_group
from skulens.cli.output import AsJson, counted, print_json, print_table, say
from skulens.cli.transfers import Target, fetch

Crops = Annotated[list[str], typer.Argument(metavar="ID...")]
NewName = Annotated[str | None, typer.Option(help="Creates the SKU with this name, if it is missing.")]

review = listing_group("Work through the crops that lookups were unsure of.")


def feedback(
    sku: Code,
    image: Annotated[Path, typer.Argument(metavar="IMAGE", exists=True, dir_okay=False)],
    box: Annotated[str | None, typer.Option(help="On a photo: '[x, y, width, height]'.")] = None,
    name: NewName = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Confirm or correct a lookup: its crop becomes a reference of the SKU."""
    fields = {field: as_utf8(value) for field, value in {"sku": sku, "box": box, "name": name}.items() if value}
    files = {"image": (as_utf8(image.name), image.read_bytes())}
    _report(Client(url, key).call("POST", "/v1/feedback", data=fields, files=files))


@review.command("list")
def list_crops(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """List the kept crops, oldest first."""
    client = Client(url, key)
    found = list(client.items("/v1/review/crops"))
    if as_json:
        print_json(found)
    elif found:
        rows = ((crop["id"], crop["filename"], crop["status"], _nearest(crop)) for crop in found)
        print_table(("Id", "File", "Status", "Nearest"), rows)
    else:
        kept = client.call("GET", "/v1/review")["limit"]
        say("No crop is waiting." if kept else "Unsure crops are not kept. To keep some: `skulens review keep 1000`.")


@review.command()
def keep(
    limit: Annotated[int, typer.Argument(metavar="COUNT", help="0 keeps no more.")],
    days: Annotated[int | None, typer.Option(help="How long to keep each.")] = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Keep up to this many crops that were not a match."""
    queue = Client(url, key).call(
        "PATCH", "/v1/review", json={"limit": limit} | ({} if days is None else {"days": days})
    )
    say(f"Up to {counted(queue['limit'], 'crop')} will be kept, for {counted(queue['days'], 'day')} each.")


@review.command()
def groups(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """List groups of unknown crops that look alike."""
    found = Client(url, key).call("GET", "/v1/review/groups")["items"]
    if as_json:
        print_json(found)
    elif found:
        print_table(("Crops", "Nearest"), ((" ".join(group["crops"]), _nearest(group)) for group in found))
    else:
        say("No unknown crop has a look-alike.")


@review.command()
def save(
    crop: Annotated[str, typer.Argument(metavar="ID")], out: Target = None, url: Url = None, key: Key = None
) -> None:
    """Save a kept crop's picture."""
    fetch(Client(url, key), f"/v1/review/crops/{segment(crop)}/image", out or Path(f"{segment(crop)}.jpg"))


@review.command()
def resolve(sku: Code, crops: Crops, name: NewName = None, url: Url = None, key: Key = None) -> None:
    """Make kept crops references of a SKU."""
    body = {"sku": as_utf8(sku), "crops": [*map(as_utf8, crops)]} | ({"name": as_utf8(name)} if name else {})
    _report(Client(url, key).call("POST", "/v1/review/resolve", json=body))


@review.command()
def dismiss(crops: Crops, url: Url = None, key: Key = None) -> None:
    """Delete kept crops."""
    Client(url, key).call("POST", "/v1/review/dismiss", json={"crops": [*map(as_utf8, crops)]})
    say(f"Dismissed {counted(len(crops), 'crop')}.")


def _nearest(item: dict[str, Any]) -> str:
    return ", ".join(f"{match['sku']} ({match['confidence']:.0%})" for match in item["matches"][:3])


def _report(answer: dict[str, Any]) -> None:
    new = sum(reference["created"] for reference in answer["references"])
    say(f"{answer['references'][0]['sku']}: {counted(new, 'new reference')}.")
