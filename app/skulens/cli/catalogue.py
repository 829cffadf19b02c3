"""`skulens add` and `skulens skus`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from skulens.cli.client import Client, Key, Url, as_utf8, segment
from skulens.cli.groups import listing_group
from skulens.cli.output import AsJson, counted, print_json, print_table, say

Images = Annotated[list[Path], typer.Argument(metavar="IMAGE...", exists=True, dir_okay=False)]
Kind = Annotated[Literal["packshot", "store"] | None, typer.Option(help="Studio pictures, or ones from a store.")]
Code = Annotated[str, typer.Argument(metavar="SKU")]

skus = listing_group("List, show and delete SKUs.")


def add(
    sku: Code,
    images: Images,
    name: Annotated[
        str | None, typer.Option(help="The product's name.", show_default="for a new SKU, its code")
    ] = None,
    kind: Kind = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Add pictures to a SKU, and create it if it is new."""
    client = Client(url, key)
    client.wait_until_ready()
    references = client.upload("/v1/references", images, sku=sku, name=name or sku, kind=kind)["references"]
    if name:
        client.call("PATCH", f"/v1/skus/{segment(sku)}", json={"name": as_utf8(name)})
    new = sum(reference["created"] for reference in references)
    known = f", and {len(references) - new} that it had already" if new < len(references) else ""
    say(f"{references[0]['sku']}: {counted(new, 'new reference')}{known}.")


@skus.command("list")
def list_skus(
    search: Annotated[str, typer.Option("--search", "-q", help="Words of a code, name or barcode.")] = "",
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """List SKUs."""
    found = list(Client(url, key).items("/v1/skus", q=search))
    if as_json:
        print_json(found)
    elif not found:
        say("No SKU matches." if search else "There are no SKUs yet. Add some with `skulens add` or `skulens import`.")
    else:
        rows = (
            (s["sku"], s["name"], ", ".join(s["barcodes"]), s["reference_count"], "yes" if s["active"] else "no")
            for s in found
        )
        print_table(("SKU", "Name", "Barcodes", "References", "Active"), rows)


@skus.command()
def show(sku: Code, as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Show a SKU and its references."""
    found = Client(url, key).call("GET", f"/v1/skus/{segment(sku)}")
    if as_json:
        return print_json(found)
    say(f"{found['sku']}: {found['name']}{'' if found['active'] else ' (not active)'}")
    for label, value in [*(("barcode", barcode) for barcode in found["barcodes"]), *found["labels"].items()]:
        say(f"  {label}: {value}")
    rows = ((r["id"], r["filename"], r["kind"] or "", r["group"] or "") for r in found["references"])
    return print_table(("Reference", "File", "Kind", "Group"), rows)


@skus.command()
def delete(
    sku: Code,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Delete a SKU and its references."""
    client, path = Client(url, key), f"/v1/skus/{segment(sku)}"
    found = client.call("GET", path)
    if not yes:
        typer.confirm(f"Delete {found['sku']} and its {counted(found['reference_count'], 'reference')}?", abort=True)
    client.call("DELETE", path)
    say(f"Deleted {found['sku']}.")
