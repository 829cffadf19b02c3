"""The `skulens add` and `skulens skus` commands."""

from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.client import Client, segment
from skulens.cli.commands import listing_group
from skulens.cli.options import AsJson, Kind, Sku, Yes
from skulens.cli.output import counted, print_json, print_list, print_table, say

Images = Annotated[list[Path], typer.Argument(metavar="IMAGE...", exists=True, dir_okay=False)]
Name = Annotated[str | None, typer.Option(help="The product's name.", show_default="for a new SKU, its code")]
Search = Annotated[str, typer.Option("--search", "-q", help="Words of a code, name or barcode.")]

skus = listing_group("List, show and delete SKUs.")


def add(client: Client, sku: Sku, images: Images, name: Name = None, kind: Kind = None) -> None:
    """Add pictures to a SKU, and create it if it is new."""
    client.wait_until_ready()
    references = client.upload_images("/v1/references", images, sku=sku, name=name or sku, kind=kind)["references"]
    if name:
        client.call("PATCH", f"/v1/skus/{segment(sku)}", json={"name": name})
    new = sum(reference["created"] for reference in references)
    known = f", and {len(references) - new} that it had already" if new < len(references) else ""
    say(f"{references[0]['sku']}: {counted(new, 'new reference')}{known}.")


@skus.api_command("list")
def list_skus(client: Client, search: Search = "", as_json: AsJson = False) -> None:
    """List SKUs."""
    found = client.items("/v1/skus", q=search)
    rows = (
        (s["sku"], s["name"], ", ".join(s["barcodes"]), s["reference_count"], "yes" if s["active"] else "no")
        for s in found
    )
    empty = "No SKU matches." if search else "There are no SKUs yet. Add some with `skulens add` or `skulens import`."
    print_list(found, ("SKU", "Name", "Barcodes", "References", "Active"), rows, as_json=as_json, if_empty=empty)


@skus.api_command()
def show(client: Client, sku: Sku, as_json: AsJson = False) -> None:
    """Show a SKU and its references."""
    found = client.call("GET", f"/v1/skus/{segment(sku)}")
    if as_json:
        print_json(found)
        return
    say(f"{found['sku']}: {found['name']}{'' if found['active'] else ' (not active)'}")
    say(*(f"  barcode: {barcode}" for barcode in found["barcodes"]))
    say(*(f"  {label}: {value}" for label, value in found["labels"].items()))
    rows = ((r["id"], r["filename"], r["kind"] or "", r["group"] or "") for r in found["references"])
    print_table(("Reference", "File", "Kind", "Group"), rows)


@skus.api_command()
def delete(client: Client, sku: Sku, yes: Yes = False) -> None:
    """Delete a SKU and its references."""
    route = f"/v1/skus/{segment(sku)}"
    found = client.call("GET", route)
    if not yes:
        typer.confirm(f"Delete {found['sku']} and its {counted(found['reference_count'], 'reference')}?", abort=True)
    client.call("DELETE", route)
    say(f"Deleted {found['sku']}.")
