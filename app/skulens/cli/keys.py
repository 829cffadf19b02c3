"""`skulens keys`."""

from typing import Annotated, Any, Literal

import typer

from skulens.cli.client import Client, Key, Url, as_utf8, segment
from skulens.cli.groups import listing_group
from skulens.cli.output import AsJson, print_json, print_table, say, warn

keys = listing_group("List, create, limit and revoke API keys.")

PerMinute = Annotated[int | None, typer.Option(min=0, help="In each API process; 0 for no limit.")]


@keys.command("list")
def list_keys(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """List keys, without their secrets."""
    found = list(Client(url, key).items("/v1/keys"))
    if as_json:
        print_json(found)
    else:
        rows = (
            (k["id"], k["name"], k["role"], _limits(k), k["created_at"][:10], (k["revoked_at"] or "")[:10])
            for k in found
        )
        print_table(("Id", "Name", "Role", "Limits", "Created", "Revoked"), rows)


@keys.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    role: Annotated[Literal["lookup", "operator", "admin"], typer.Option()] = "lookup",
    requests_per_minute: PerMinute = None,
    crops_per_minute: PerMinute = None,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Create a key, and print its secret."""
    body = {"name": as_utf8(name), "role": role, **_rates(requests_per_minute, crops_per_minute)}
    new = Client(url, key).call("POST", "/v1/keys", json=body)
    if as_json:
        print_json(new)
    else:
        warn(f"Created {new['id']} with the {role} role. Its secret is shown this once:")
        say(new["key"])


@keys.command()
def limit(
    key_id: Annotated[str, typer.Argument(metavar="ID")],
    requests_per_minute: PerMinute = None,
    crops_per_minute: PerMinute = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Change how fast a key may ask."""
    rates = _rates(requests_per_minute, crops_per_minute)
    changed = Client(url, key).call("PATCH", f"/v1/keys/{segment(key_id)}", json=rates)
    say(f"Limits of {key_id}: {_limits(changed)}.")


@keys.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")], url: Url = None, key: Key = None) -> None:
    """Revoke a key. It stops working at once."""
    Client(url, key).call("DELETE", f"/v1/keys/{segment(key_id)}")
    say(f"Revoked {key_id}.")


def _rates(requests: int | None, crops: int | None) -> dict[str, int | None]:
    given = {"requests_per_minute": requests, "crops_per_minute": crops}
    return {name: value or None for name, value in given.items() if value is not None}


def _limits(key: dict[str, Any]) -> str:
    rates = [f"{rate:,} {unit}" for unit in ("requests", "crops") if (rate := key[f"{unit}_per_minute"])]
    return f"{' and '.join(rates)} a minute" if rates else "none"
