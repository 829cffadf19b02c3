"""The `skulens keys` commands."""

from typing import Annotated, Literal

import typer

from skulens.cli.client import Client, Json, segment, without_none
from skulens.cli.commands import listing_group
from skulens.cli.options import AsJson, Id
from skulens.cli.output import print_json, print_list, say, short_time, warn

_TIMES = ("created_at", "revoked_at", "expires_at")

PerMinute = Annotated[int | None, typer.Option(min=0, help="In each API process; 0 for no limit.")]
Expires = Annotated[str | None, typer.Option(metavar="DATE", help="Its last day in UTC, or a time; '' for never.")]

keys = listing_group("List, create, limit and revoke API keys.")


@keys.api_command("list")
def list_keys(client: Client, as_json: AsJson = False) -> None:
    """List keys, without their secrets."""
    found = client.items("/v1/keys")
    rows = ((k["id"], k["name"], k["role"], _limits(k), *((k[time] or "")[:10] for time in _TIMES)) for k in found)
    print_list(found, ("Id", "Name", "Role", "Limits", "Created", "Revoked", "Expires"), rows, as_json=as_json)


@keys.api_command()
def create(
    client: Client,
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    role: Annotated[Literal["lookup", "field", "operator", "admin"], typer.Option()] = "lookup",
    requests_per_minute: PerMinute = None,
    crops_per_minute: PerMinute = None,
    expires: Expires = None,
    as_json: AsJson = False,
) -> None:
    """Create a key, and print its secret."""
    body = {"name": name, "role": role, **_given_limits(requests_per_minute, crops_per_minute, expires)}
    created = client.call("POST", "/v1/keys", json=body)
    if as_json:
        print_json(created)
    else:
        warn(f"Created {created['id']} with the {role} role. Its secret is shown this once:")
        say(created["key"])


@keys.api_command()
def limit(
    client: Client,
    key_id: Id,
    requests_per_minute: PerMinute = None,
    crops_per_minute: PerMinute = None,
    expires: Expires = None,
) -> None:
    """Change how fast a key may ask, and until when."""
    body = _given_limits(requests_per_minute, crops_per_minute, expires)
    changed = client.call("PATCH", f"/v1/keys/{segment(key_id)}", json=body)
    expiry = f" It expires at {short_time(changed['expires_at'])} UTC." if changed["expires_at"] else ""
    say(f"Limits of {key_id}: {_limits(changed)}.{expiry}")


@keys.api_command()
def revoke(client: Client, key_id: Id) -> None:
    """Revoke a key. It stops working at once."""
    client.call("DELETE", f"/v1/keys/{segment(key_id)}")
    say(f"Revoked {key_id}.")


def _given_limits(requests: int | None, crops: int | None, expires: str | None) -> Json:
    """Return the limits that were given as the API takes them, with null in place of 0 or an empty text."""
    given = without_none(requests_per_minute=requests, crops_per_minute=crops, expires_at=expires)
    return {name: value or None for name, value in given.items()}


def _limits(key: Json) -> str:
    """Describe a key's rate limits in words."""
    rates = [f"{key[f'{unit}_per_minute']:,} {unit}" for unit in ("requests", "crops") if key[f"{unit}_per_minute"]]
    return f"{' and '.join(rates)} a minute" if rates else "none"
