"""The `skulens add` and `skulens skus` commands."""

from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.client import Client, Json, segment, without_none
from skulens.cli.commands import listing_group
from skulens.cli.options import AsJson, Kind, Sku, Yes
from skulens.cli.output import counted, print_json, print_list, print_table, say, short_time

Images = Annotated[list[Path], typer.Argument(metavar="IMAGE...", exists=True, dir_okay=False)]
Name = Annotated[str | None, typer.Option(help="The product's name.", show_default="for a new SKU, its code")]
Search = Annotated[str, typer.Option("--search", "-q", help="Words of a code, name or barcode.")]
From = Annotated[str | None, typer.Option("--from", metavar="DATE", help="The first day to match it; '' for none.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="The last day to match it; '' for none.")]

skus = listing_group("List, show, change, merge and delete SKUs.")


def add(
    client: Client,
    sku: Sku,
    images: Images,
    name: Name = None,
    kind: Kind = None,
    start: From = None,
    until: Until = None,
) -> None:
    """Add pictures to a SKU, and create it if it is new. The dates are those of the pictures."""
    client.wait_until_ready()
    fields = {"sku": sku, "name": name or sku, "kind": kind, **_dates(start, until)}
    references = client.upload_images("/v1/references", images, **fields)["references"]
    if name:
        client.call("PATCH", f"/v1/skus/{segment(references[0]['sku'])}", json={"name": name})
    new = sum(reference["created"] for reference in references)
    known = f", and {len(references) - new} that it had already" if new < len(references) else ""
    say(f"{references[0]['sku']}: {counted(new, 'new reference')}{known}.")


@skus.api_command("list")
def list_skus(
    client: Client,
    search: Search = "",
    active: Annotated[bool | None, typer.Option("--active/--inactive", help="Whether they are matched now.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME:VALUE", help="Repeat it for more.")] = None,
    as_json: AsJson = False,
) -> None:
    """List SKUs."""
    found = client.items("/v1/skus", q=search, active=active, label=label)
    rows = (
        (s["sku"], s["name"], ", ".join(s["barcodes"]), s["reference_count"], "yes" if s["active_now"] else "no")
        for s in found
    )
    is_filtered = search or label or active is not None
    empty = (
        "No SKU matches." if is_filtered else "There are no SKUs yet. Add some with `skulens add` or `skulens import`."
    )
    print_list(found, ("SKU", "Name", "Barcodes", "References", "Active"), rows, as_json=as_json, if_empty=empty)


@skus.api_command()
def show(client: Client, sku: Sku, as_json: AsJson = False) -> None:
    """Show a SKU and its references."""
    found = client.call("GET", f"/v1/skus/{segment(sku)}")
    if as_json:
        print_json(found)
        return
    say(f"{found['sku']}: {found['name']}{'' if found['active_now'] else ' (not active)'}")
    say(*([f"  active: {_period(found)}"] if _period(found) else []))
    say(*(f"  alias: {alias}" for alias in found["aliases"]))
    say(*(f"  barcode: {barcode}" for barcode in found["barcodes"]))
    say(*(f"  {label}: {value}" for label, value in found["labels"].items()))
    rows = ((r["id"], r["filename"], r["kind"] or "", r["group"] or "", _period(r)) for r in found["references"])
    print_table(("Reference", "File", "Kind", "Group", "Active"), rows)


@skus.api_command()
def edit(
    client: Client,
    sku: Sku,
    code: Annotated[str | None, typer.Option(help="A new code.")] = None,
    name: Annotated[str | None, typer.Option(help="A new name.")] = None,
    active: Annotated[bool | None, typer.Option("--active/--inactive", help="Whether it may be matched.")] = None,
    start: From = None,
    until: Until = None,
    free: Annotated[list[str] | None, typer.Option(metavar="ALIAS", help="Let another product have this code.")] = None,
) -> None:
    """Change what is given of a SKU, and leave the rest."""
    route, body, headers = f"/v1/skus/{segment(sku)}", without_none(sku=code, name=name, active=active), {}
    found = client.call("GET", route)
    if free:
        if unknown := set(free) - set(found["aliases"]):
            raise typer.BadParameter(f"{min(unknown)} is no alias of {found['sku']}.", param_hint="--free")
        body["aliases"], headers = [each for each in found["aliases"] if each not in free], {"If-Match": found["etag"]}
    saved = client.call("PATCH", route, json=body | _dates(start, until), headers=headers)
    say(f"{saved['sku']} {'was so already' if saved['etag'] == found['etag'] else 'is changed'}.")


@skus.api_command()
def picture(
    client: Client,
    reference: Annotated[str, typer.Argument(metavar="REFERENCE", help="Its id, which `skus show` lists.")],
    sku: Annotated[str | None, typer.Option(help="Move it to this SKU.")] = None,
    right: Annotated[bool, typer.Option("--right", help="Its SKU is right, though health doubts it.")] = False,
    kind: Kind = None,
    start: From = None,
    until: Until = None,
) -> None:
    """Move one of a SKU's pictures, confirm it, or change its kind or its dates."""
    body = without_none(sku=sku, kind=kind, confirmed=right or None) | _dates(start, until)
    if not body:
        raise typer.BadParameter("Give --sku, --right, --kind, --from or --until.")
    client.call("PATCH", f"/v1/references/{segment(reference)}", json=body)
    say(f"{reference} is as you have given.")


@skus.api_command()
def merge(
    client: Client,
    source: Annotated[str, typer.Argument(metavar="FROM", help="The SKU that goes. Its code stays as an alias.")],
    into: Annotated[str, typer.Argument(metavar="INTO", help="The SKU that stays.")],
) -> None:
    """Make two SKUs one, with the pictures, barcodes and assortments of both."""
    merged = client.call("POST", "/v1/merges", json={"from": source, "into": into})
    if merged["change"]:
        say(f"{source} is now an alias of {merged['sku']}. To part them again, run `skulens undo {merged['change']}`.")
    else:
        say(f"{source} was an alias of {merged['sku']} already.")


@skus.api_command()
def delete(client: Client, sku: Sku, yes: Yes = False) -> None:
    """Delete a SKU and its references."""
    route = f"/v1/skus/{segment(sku)}"
    found = client.call("GET", route)
    if not yes:
        typer.confirm(f"Delete {found['sku']} and its {counted(found['reference_count'], 'reference')}?", abort=True)
    client.call("DELETE", route, headers={"If-Match": found["etag"]})
    say(f"Deleted {found['sku']}. `skulens history` has the change, which can be undone.")


def _dates(start: str | None, until: str | None) -> Json:
    """Return the dates that were given as the API takes them, with null for an empty one."""
    return {name: date or None for name, date in without_none(active_from=start, active_until=until).items()}


def _period(dated: Json) -> str:
    """Return the dates of a SKU or a reference in words, or an empty text if it has none."""
    times = {"from": dated["active_from"], "until": dated["active_until"]}
    return " ".join(f"{word} {short_time(time)} UTC" for word, time in times.items() if time)
