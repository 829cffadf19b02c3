"""The `skulens keys` commands."""

from typing import Annotated, Literal

import typer

from skulens.cli.client import Client, Json, segment, without_none
from skulens.cli.commands import listing_group
from skulens.cli.options import AsJson, Id
from skulens.cli.output import print_json, print_list, say, warn

PerMinute = Annotated[int | None, typer.Option(min=0, help="In each API process; 0 for no limit.")]

keys = listing_group("List, create, limit and revoke API keys.")


@keys.api_command("list")
def list_keys(client: Client, as_json: AsJson = False) -> None:
    """List keys, without their secrets."""
    found = client.items("/v1/keys")
    rows = (
        (k["id"], k["name"], k["role"], _limits(k), k["created_at"][:10], (k["revoked_at"] or "")[:10]) for k in found
    )
    print_list(found, ("Id", "Name", "Role", "Limits", "Created", "Revoked"), rows, as_json=as_json)


@keys.api_command()
def create(
    client: Client,
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    role: Annotated[Literal["lookup", "operator", "admin"], typer.Option()] = "lookup",
    requests_per_minute: PerMinute = None,
    crops_per_minute: PerMinute = None,
    as_json: AsJson = False,
) -> None:
    """Create a key, and print its secret."""
    body = {"name": name, "role": role, **_rates(requests_per_minute, crops_per_minute)}
    created = client.call("POST", "/v1/keys", json=body)
    if as_json:
        print_json(created)
    else:
        warn(f"Created {created['id']} with the {role} role. Its secret is shown this once:")
        say(created["key"])


@keys.api_command()
def limit(
    client: Client, key_id: Id, requests_per_minute: PerMinute = None, crops_per_minute: PerMinute = None
) -> None:
    """Change how fast a key may ask."""
    changed = client.call("PATCH", f"/v1/keys/{segment(key_id)}", json=_rates(requests_per_minute, crops_per_minute))
    say(f"Limits of {key_id}: {_limits(changed)}.")


@keys.api_command()
def revoke(client: Client, key_id: Id) -> None:
    """Revoke a key. It stops working at once."""
    client.call("DELETE", f"/v1/keys/{segment(key_id)}")
    say(f"Revoked {key_id}.")


def _rates(requests: int | None, crops: int | None) -> Json:
    """Return the rate limits that were given as the API takes them, with null in place of 0 for no limit."""
    given = without_none(requests_per_minute=requests, crops_per_minute=crops)
    return {name: value or None for name, value in given.items()}


def _limits(key: Json) -> str:
    """Describe a key's rate limits in words."""
    rates = [f"{key[f'{unit}_per_minute']:,} {unit}" for unit in ("requests", "crops") if key[f"{unit}_per_minute"]]
    return f"{' and '.join(rates)} a minute" if rates else "none"
