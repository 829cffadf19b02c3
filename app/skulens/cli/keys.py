"""`skulens keys`."""

from typing import Annotated, Literal

import typer

from skulens.cli.client import Client, Key, Url, as_utf8, segment
from skulens.cli.groups import listing_group
from skulens.cli.output import AsJson, print_json, print_table, say, warn

keys = listing_group("List, create and revoke API keys.")


@keys.command("list")
def list_keys(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """List keys, without their secrets."""
    found = list(Client(url, key).items("/v1/keys"))
    if as_json:
        print_json(found)
    else:
        rows = ((k["id"], k["name"], k["role"], k["created_at"][:10], (k["revoked_at"] or "")[:10]) for k in found)
        print_table(("Id", "Name", "Role", "Created", "Revoked"), rows)


@keys.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    role: Annotated[Literal["lookup", "operator", "admin"], typer.Option()] = "lookup",
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Create a key, and print its secret."""
    new = Client(url, key).call("POST", "/v1/keys", json={"name": as_utf8(name), "role": role})
    if as_json:
        print_json(new)
    else:
        warn(f"Created {new['id']} with the {role} role. Its secret is shown this once:")
        say(new["key"])


@keys.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")], url: Url = None, key: Key = None) -> None:
    """Revoke a key. It stops working at once."""
    Client(url, key).call("DELETE", f"/v1/keys/{segment(key_id)}")
    say(f"Revoked {key_id}.")
