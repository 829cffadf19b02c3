"""The `skulens scans` commands."""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from skulens.cli.client import Client, Failure, Json, segment, without_none
from skulens.cli.commands import listing_group
from skulens.cli.compliance import print_compliance
from skulens.cli.lookup import choose_format
from skulens.cli.options import AsJson, Details, Form, Id, Out, Sku, Yes
from skulens.cli.output import counted, print_json, print_list, progress_reporter, say, short_time, warn
from skulens.cli.review import NewName
from skulens.cli.scan import Draw, Items, scan_route, wait_for_scan, with_details
from skulens.cli.scan_drawing import place, save_drawing
from skulens.cli.scan_report import print_scan, write_scans

_LISTED = 100  # scans, without --all
_ITEM_HELP = "An item's id, or its row and position, such as 2.5."
_BOX = "'[x, y, width, height]'"

Item = Annotated[str, typer.Argument(metavar="ITEM", help=_ITEM_HELP)]
SomeItems = Annotated[list[str], typer.Argument(metavar="ITEM...", help=_ITEM_HELP)]
RightSku = Annotated[str | None, typer.Option("--sku", help="What it really is.")]
NotOurs = Annotated[bool, typer.Option("--not-ours", help="It is none of your products.")]

scans = listing_group("Show, correct, confirm and delete scans.")


@scans.api_command("list")
def list_scans(
    client: Client,
    store: Annotated[str | None, typer.Option(help="Only this store's.")] = None,
    shelf: Annotated[str | None, typer.Option(help="Only this shelf's.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Taken on this day or later.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="DATE", help="Taken on this day or earlier.")] = None,
    every: Annotated[bool, typer.Option("--all", help=f"List more than the newest {_LISTED}.")] = False,
    as_json: AsJson = False,
) -> None:
    """List scans, newest first."""
    filters = without_none(store=store, shelf=shelf, to=end, **{"from": start})
    if every:
        page: Json = {"items": client.items("/v1/scans", **filters), "next": None}
    else:
        page = client.call("GET", "/v1/scans", params=filters | {"limit": _LISTED})
    empty = "No scan matches." if filters else "There are no scans yet. Make one with `skulens scan shelf.jpg`."
    headers = ("Id", "Taken (UTC)", "Store", "Shelf", "State", "Facings", "Unknown", "Warnings")
    print_list(page["items"], headers, map(_row, page["items"]), as_json=as_json, if_empty=empty)
    if page["next"]:
        warn(f"These are the newest {_LISTED}. --all lists the others too.")


@scans.api_command()
def show(
    client: Client,
    scan_id: Id,
    items: Items = False,
    details: Details = False,
    draw: Draw = None,
    out: Out = None,
    form: Form = None,
    as_json: AsJson = False,
) -> None:
    """Show a scan's counts or items. If it has not finished, wait for it."""
    form = choose_format(form, out, as_json=as_json)
    scan = _finished(client, client.call("GET", scan_route(scan_id)))
    scan = with_details(client, scan) if details else scan
    if as_json:
        print_json(scan)
    else:
        write_scans(iter([scan]), form, out, items=items, details=details)
    if scan["state"] == "failed" or (draw and not save_drawing(client, scan, draw)):
        raise typer.Exit(1)


@scans.api_command()
def compliance(client: Client, scan_id: Id, draw: Draw = None, as_json: AsJson = False) -> None:
    """Compare a scan with its planogram, and list what to do in walking order. --draw marks those places."""
    scan = _finished(client, client.call("GET", scan_route(scan_id)))
    found = client.call("GET", f"{scan_route(scan_id)}/compliance")
    (print_json if as_json else print_compliance)(found)
    warn(*(f"Warning: {warning['detail']}" for warning in found["warnings"]))
    if draw and not save_drawing(client, scan | {"compliance": found}, draw):
        raise typer.Exit(1)


@scans.api_command()
def correct(
    client: Client,
    scan_id: Id,
    items: SomeItems,
    sku: RightSku = None,
    not_ours: NotOurs = False,
    lookalikes: Annotated[bool, typer.Option("--lookalikes", help="Also the items that look like these.")] = False,
    box: Annotated[str | None, typer.Option(help=f"Moves one item: {_BOX}.")] = None,
    as_json: AsJson = False,
) -> None:
    """Set the SKU of some items, or move an item's box."""
    change = _sku_field(sku, not_ours)
    if box and (len(items) > 1 or lookalikes):
        raise typer.BadParameter("it goes with one item, and without --lookalikes.", param_hint="--box")
    if not (change or box):
        raise typer.BadParameter("Give --sku, --not-ours or --box.")
    route, ids = f"{scan_route(scan_id)}/items", _item_ids(client, scan_id, items)
    if box:
        client.call("PATCH", f"{route}/{segment(ids[0])}", json=change | {"box": _parse_box(box)})
    else:
        for item in ids.copy() if lookalikes else ():
            ids += client.call("GET", f"{route}/{segment(item)}/lookalikes")["items"]
        client.call("PATCH", route, json=change | {"items": list(dict.fromkeys(ids))})
    _report(client, scan_id, "Corrected", ids, as_json=as_json)


@scans.api_command()
def add(
    client: Client,
    scan_id: Id,
    box: Annotated[str, typer.Argument(metavar="BOX", help=f"{_BOX}, in pixels of the upright photo.")],
    sku: RightSku = None,
    not_ours: NotOurs = False,
    photo: Annotated[int, typer.Option(min=0, help="Which of the scan's photos, from 0.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Add a product that the scan missed. Without --sku, it is recognised."""
    added = client.submit(
        f"{scan_route(scan_id)}/items", json={"box": _parse_box(box), "photo": photo} | _sku_field(sku, not_ours)
    )
    _report(client, scan_id, "Added", [added["id"]], as_json=as_json)


@scans.api_command()
def remove(client: Client, scan_id: Id, items: SomeItems, as_json: AsJson = False) -> None:
    """Remove items that are no products, or that count one twice."""
    ids = _item_ids(client, scan_id, items)
    for item in ids:
        client.call("DELETE", f"{scan_route(scan_id)}/items/{segment(item)}")
    _print(client.call("GET", scan_route(scan_id)), f"Removed {counted(len(ids), 'item')}.", as_json=as_json)


@scans.api_command()
def register(client: Client, scan_id: Id, item: Item, sku: Sku, name: NewName = None, as_json: AsJson = False) -> None:
    """Make an item's box a reference of a SKU, and recognise the scan's other items again."""
    (item,) = _item_ids(client, scan_id, [item])
    route = f"{scan_route(scan_id)}/items/{segment(item)}/register"
    scan = client.call("POST", route, json=without_none(sku=sku, name=name or None))
    _print(scan, f"The box is now a reference of {sku}.", as_json=as_json)


@scans.api_command()
def confirm(client: Client, scan_id: Id, as_json: AsJson = False) -> None:
    """Vouch for a scan: its corrected items become references, and the detector can be trained on its boxes."""
    _print(client.call("POST", f"{scan_route(scan_id)}/confirm"), "Confirmed.", as_json=as_json)


@scans.api_command()
def retry(client: Client, scan_id: Id, as_json: AsJson = False) -> None:
    """Run a failed scan again."""
    client.call("POST", f"{scan_route(scan_id)}/retry")
    show(client, scan_id, as_json=as_json)


@scans.api_command()
def delete(client: Client, scan_id: Id, yes: Yes = False) -> None:
    """Delete a scan and its photo. References that were cut from it stay."""
    scan = client.call("GET", scan_route(scan_id))
    if not yes:
        typer.confirm(f"Delete {scan['id']}, with its photo and {counted(scan['facings'], 'item')}?", abort=True)
    client.call("DELETE", scan_route(scan_id))
    say(f"Deleted {scan['id']}.")


def _row(scan: Json) -> tuple[object, ...]:
    taken = short_time(scan["taken_at"])
    state = "confirmed" if scan["confirmed_at"] else scan["state"]
    counts = (scan["facings"], scan["unknown"]) if scan["state"] == "succeeded" else ("", "")
    warnings = " ".join(warning["code"] for warning in scan["warnings"])
    return scan["id"], taken, scan["store"] or "", scan["shelf"] or "", state, *counts, warnings


def _finished(client: Client, scan: Json) -> Json:
    with progress_reporter(hidden_at_first=True) as report:
        return wait_for_scan(client, scan, report)


def _item_ids(client: Client, scan_id: str, items: Sequence[str]) -> list[str]:
    """Return the ids of items that are named by id or by place, all as the scan is before any of them changes."""
    scan = _finished(client, client.call("GET", scan_route(scan_id)))
    ids = {name: item["id"] for item in scan["items"] for name in (item["id"], place(item))}
    for item in items:
        if item not in ids:
            raise Failure(f"{scan_id} has no item {item}. `skulens scans show {scan_id} --items` lists them.")
    return list(dict.fromkeys(ids[item] for item in items))


def _sku_field(sku: str | None, not_ours: bool) -> Json:
    """Return the `sku` field of a correction, which is null for none of our products and absent for no change."""
    if sku is not None and not_ours:
        raise typer.BadParameter("it does not go with --not-ours.", param_hint="--sku")
    return {"sku": None} if not_ours else without_none(sku=sku)


def _parse_box(text: str) -> list[float]:
    """Return the four numbers of a box, which is written with or without its brackets."""
    try:
        box = [float(side) for side in text.strip().strip("[]").replace(",", " ").split()]
        json.dumps(box, allow_nan=False)
    except ValueError:
        box = []
    if len(box) != 4:
        raise typer.BadParameter(f"A box is four numbers: {_BOX}.")
    return box


def _report(client: Client, scan_id: str, verb: str, ids: Sequence[str], *, as_json: bool) -> None:
    """Print the places of the items that were changed, and the scan as it now is."""
    scan = client.call("GET", scan_route(scan_id))
    places = ", ".join(place(item) for item in scan["items"] if item["id"] in ids)
    _print(scan, f"{verb} {places}.", as_json=as_json)


def _print(scan: Json, message: str, *, as_json: bool) -> None:
    if as_json:
        print_json(scan)
    else:
        say(message)
        print_scan(scan)
