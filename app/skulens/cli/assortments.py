"""The `skulens assortments` commands."""

import sys
from typing import Annotated

import typer

from skulens.cli.client import Client, segment
from skulens.cli.commands import listing_group
from skulens.cli.options import AsJson, Yes
from skulens.cli.output import counted, print_json, print_list, say
from skulens_client import NotFound

Name = Annotated[str, typer.Argument(metavar="NAME")]
Codes = Annotated[list[str], typer.Argument(metavar="SKU...", help="Codes or barcodes; - reads lines of them.")]

assortments = listing_group("List, fill, rename and delete assortments.")


@assortments.api_command("list")
def list_assortments(client: Client, as_json: AsJson = False) -> None:
    """List assortments."""
    found = client.items("/v1/assortments")
    rows = ((each["name"], f"{each['sku_count']:,}") for each in found)
    print_list(found, ("Name", "SKUs"), rows, as_json=as_json, if_empty="There are no assortments.")


@assortments.api_command()
def show(client: Client, name: Name, as_json: AsJson = False) -> None:
    """Print an assortment's codes, one on each line."""
    found = client.call("GET", _route(name))
    if as_json:
        print_json(found)
    else:
        say(*found["skus"])


@assortments.api_command()
def add(client: Client, name: Name, codes: Codes) -> None:
    """Add SKUs to an assortment, and create it if it is new."""
    listed = _listed(codes)
    try:
        found = client.call("PATCH", _route(name), json={"add": listed})
    except NotFound:
        found = client.call("PUT", _route(name), json={"skus": listed})
    say(f"{found['name']} holds {counted(found['sku_count'], 'SKU')}.")


@assortments.api_command()
def remove(client: Client, name: Name, codes: Codes) -> None:
    """Take SKUs out of an assortment. They stay in the catalogue."""
    found = client.call("PATCH", _route(name), json={"remove": _listed(codes)})
    say(f"{found['name']} holds {counted(found['sku_count'], 'SKU')}.")


@assortments.api_command()
def rename(client: Client, name: Name, new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")]) -> None:
    """Rename an assortment. The shelves that have it keep it."""
    say(f"{name} is now called {client.call('PATCH', _route(name), json={'name': new_name})['name']}.")


@assortments.api_command()
def delete(client: Client, name: Name, yes: Yes = False) -> None:
    """Delete an assortment. Its SKUs stay."""
    found = client.call("GET", _route(name))
    if not yes:
        typer.confirm(f"Delete {found['name']}, which holds {counted(found['sku_count'], 'SKU')}?", abort=True)
    client.call("DELETE", _route(name))
    say(f"Deleted {found['name']}.")


def _route(name: str) -> str:
    return f"/v1/assortments/{segment(name)}"


def _listed(codes: list[str]) -> list[str]:
    return [line.strip() for line in sys.stdin if line.strip()] if codes == ["-"] else codes
