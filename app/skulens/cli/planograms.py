"""The `skulens planograms` and `skulens shelves` commands."""

from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.client import Client, Json, as_utf8, segment, without_none
from skulens.cli.commands import listing_group
from skulens.cli.options import AsJson, Id, Yes, table_format
from skulens.cli.output import counted, print_json, print_list, print_table, say, short_time, warn
from skulens.cli.scan import scan_route
from skulens.cli.transfers import download_file

Name = Annotated[str, typer.Argument(metavar="NAME")]
Store = Annotated[str, typer.Argument(metavar="STORE")]
Shelf = Annotated[str, typer.Argument(metavar="SHELF")]

planograms = listing_group("Import, show, export and delete planograms.")
shelves = listing_group("Give stores' shelves their planograms and assortments.")


@planograms.api_command("list")
def list_planograms(client: Client, as_json: AsJson = False) -> None:
    """List planograms."""
    found = client.items("/v1/planograms")
    rows = ((p["name"], p["version"], p["shelves"], p["facings"], short_time(p["updated_at"])) for p in found)
    empty = "There are no planograms. Make one with `skulens planograms import` or `skulens planograms from-scan`."
    print_list(found, ("Name", "Version", "Shelves", "Facings", "Changed (UTC)"), rows, as_json=as_json, if_empty=empty)


@planograms.api_command("import")
def import_planogram(
    client: Client,
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False)],
    name: Annotated[str | None, typer.Option(help="Its name.", show_default="the file's")] = None,
    from_bottom: Annotated[bool, typer.Option("--from-bottom", help="The table's shelf 1 is the lowest.")] = False,
    as_json: AsJson = False,
) -> None:
    """Import a table, or the JSON of Azure's shelf analysis. A planogram of that name gets a new version."""
    fields = {"name": name or file.stem, "from_bottom": str(from_bottom)}
    _print(client.submit("/v1/planograms", data=fields, files={"file": file}), as_json)


@planograms.api_command("from-scan")
def from_scan(client: Client, scan_id: Id, name: Name, as_json: AsJson = False) -> None:
    """Make a planogram of a confirmed scan."""
    _print(client.call("POST", f"{scan_route(scan_id)}/planogram", json={"name": as_utf8(name)}), as_json)


@planograms.api_command()
def show(client: Client, name: Name, as_json: AsJson = False) -> None:
    """Show a planogram, from the top left."""
    _print(client.call("GET", _route(name)), as_json)


@planograms.api_command()
def export(client: Client, name: Name, file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)]) -> None:
    """Save a planogram as a .csv or an .xlsx file, which can be edited and imported again."""
    download_file(client, f"{_route(name)}?format={table_format(file)}", file)


@planograms.api_command()
def delete(client: Client, name: Name, yes: Yes = False) -> None:
    """Delete a planogram. Scans keep the version that they were checked against."""
    planogram = client.call("GET", _route(name))
    if not yes:
        typer.confirm(f"Delete {planogram['name']}, with its {counted(planogram['facings'], 'facing')}?", abort=True)
    client.call("DELETE", _route(name))
    say(f"Deleted {planogram['name']}.")


@shelves.api_command("list")
def list_shelves(
    client: Client,
    store: Annotated[str | None, typer.Option(help="Only this store's.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the shelves that are set up."""
    found = client.items("/v1/shelves", **without_none(store=store))
    rows = ([value or "" for value in shelf.values()] for shelf in found)
    empty = "No such shelf is set up. Add one with `skulens shelves set`."
    print_list(found, ("Store", "Shelf", "Planogram", "Assortment"), rows, as_json=as_json, if_empty=empty)


@shelves.api_command("set")
def set_shelf(
    client: Client,
    store: Store,
    shelf: Shelf,
    planogram: Annotated[str | None, typer.Option(help="What should stand where.", show_default="none")] = None,
    assortment: Annotated[str | None, typer.Option(help="What it should carry.", show_default="none")] = None,
) -> None:
    """Set both of what a shelf's scans are checked against, so that they need name only the store and the shelf."""
    body = without_none(store=store, shelf=shelf, planogram=planogram, assortment=assortment)
    found = client.call("PUT", "/v1/shelves", json=body)
    has = " and ".join(
        f"the {kind} {found[kind]}" if found[kind] else f"no {kind}" for kind in ("planogram", "assortment")
    )
    say(f"{found['store']}, {found['shelf']} has {has}.")


@shelves.api_command("delete")
def delete_shelf(client: Client, store: Store, shelf: Shelf) -> None:
    """Forget a shelf's planogram and assortment. Its scans stay."""
    client.call("DELETE", "/v1/shelves", params={"store": store, "shelf": shelf})
    say(f"{store}, {shelf} is no longer set up.")


def _route(name: str) -> str:
    return f"/v1/planograms/{segment(name)}"


def _print(planogram: Json, as_json: bool) -> None:
    if as_json:
        print_json(planogram)
        return
    names = {code: product["name"] for code, product in planogram["products"].items()} | {None: "Any product"}

    def cells(block: Json) -> tuple[object, ...]:
        above = ", ".join(code or names[None] for code in block.get("above", []))
        return block["sku"] or "", names.get(block["sku"], ""), block["facings"], block.get("stacked", 1), above

    say(f"{planogram['name']}, version {planogram['version']}: {counted(planogram['facings'], 'facing')}.")
    rows = ((shelf, *cells(block)) for shelf, row in enumerate(planogram["rows"], 1) for block in row)
    print_table(("Shelf", "SKU", "Name", "Facings", "Stacked", "On top"), rows)
    warn(*planogram["notes"])
    if planogram["unknown_skus"]:
        warn(f"Not in the catalogue, so never ok: {', '.join(planogram['unknown_skus'])}.")
