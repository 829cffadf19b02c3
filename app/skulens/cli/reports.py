"""The `skulens report` command. Every figure is the service's own."""

from collections.abc import Callable
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import typer

from skulens.cli.client import Client, Json, without_none
from skulens.cli.options import AsJson, Details, Target, table_format
from skulens.cli.output import counted, print_json, print_table, say, short_time, warn
from skulens.cli.transfers import download_file
from skulens.core import limits

Kind = Literal["share", "availability", "misplaced", "compliance", "shelves"]

_SHOWN = 50  # rows
_COLUMNS = {
    "share": "group name facings share unsure_share area_share unsure_area_share scan",
    "availability": "store sku name state since facings scan",
    "misplaced": "store shelf sku name facings sure scan",
    "compliance": "store shelves score ok empty wrong extra unsure not_visible scan",
    "shelves": "store shelf taken_at facings share missing misplaced score scan",
}
_OWN_OPTIONS = {"by": "share", "measure": "share", "state": "availability"}


def report(
    client: Client,
    kind: Annotated[
        Kind, typer.Argument(metavar="KIND", help="share, availability, misplaced, compliance or shelves.")
    ],
    start: Annotated[str | None, typer.Option("--from", metavar="DATE", show_default="30 days are covered")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="DATE", show_default="today")] = None,
    store: Annotated[str | None, typer.Option(help="Only this store.")] = None,
    shelf: Annotated[str | None, typer.Option(help="Only shelves of this name.")] = None,
    sku: Annotated[str | None, typer.Option(help="Only this SKU.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Only SKUs with this label.")] = None,
    by: Annotated[str | None, typer.Option(metavar="LABEL", help="Groups a share, such as by brand.")] = None,
    measure: Annotated[Literal["facings", "area"] | None, typer.Option(help="Orders a share.")] = None,
    state: Annotated[Literal["missing", "unsure", "present"] | None, typer.Option(help="Filters availability.")] = None,
    interval: Annotated[Literal["day", "week", "month"], typer.Option(help="Of the figures over time.")] = "week",
    details: Details = False,
    out: Target = None,
    as_json: AsJson = False,
) -> None:
    """Report on the newest scan of each shelf. --out saves every row, as a .csv or an .xlsx file."""
    query = without_none(store=store, shelf=shelf, sku=sku, label=label, by=by, measure=measure, state=state, to=end)
    query |= without_none(interval=interval, details=details, **{"from": start})
    for name in (name for name, owner in _OWN_OPTIONS.items() if name in query and owner != kind):
        raise typer.BadParameter(f"it goes with the report {_OWN_OPTIONS[name]}.", param_hint=f"--{name}")
    route, form = f"/v1/reports/{kind}", out and table_format(out)
    found = client.call("GET", route, params=query | {"limit": limits.PAGE_ITEMS if as_json else _SHOWN})
    if out:
        download_file(client, f"{route}?{urlencode(query | {'format': form}, doseq=True)}", out)
    if as_json:
        print_json(found | {"items": client.items(route, **query), "next": None} if found["next"] else found)
    elif not out:
        _print(kind, found)
    _warn_of_left_out(found["left_out"])


def _print(kind: str, found: Json) -> None:
    shelves = f"{found['shelves']:,} {'shelf' if found['shelves'] == 1 else 'shelves'}"
    say(f"{found['from']} to {found['to']}: {shelves} in {counted(found['stores'], 'store')}.")
    if not found["items"]:
        say("There is nothing to report.")
        return
    columns = _COLUMNS[kind].split()
    if kind == "share" and all(row["group"] in (row["name"], "", None) for row in found["items"]):
        columns.remove("group")
    headers = ["SKU" if name in ("sku", "group") else name.replace("_", " ").capitalize() for name in columns]
    print_table(headers, ([_cell(row, name) for name in columns] for row in found["items"]))
    if found["next"]:
        warn(f"These are the first {_SHOWN} of {found['total']:,} rows. --out saves them all.")
    if series := found["series"]:
        shown: Callable[[Any], str] = "{:,.0f}".format if kind == "shelves" else _percent
        figures = [
            ["" if point["value"] is None else shown(point["value"]) for point in each["points"]] for each in series
        ]
        say("")
        days = [point["from"] for point in series[0]["points"]]
        print_table(("From", *(each["name"] for each in series)), zip(days, *figures, strict=True))


def _cell(row: Json, name: str) -> object:
    value = row[name]
    if name in ("since", "taken_at"):
        return short_time(value) + (" or earlier" if name == "since" and row["or_earlier"] else "")
    return "" if value is None else _percent(value) if name.endswith(("share", "score")) else value


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _warn_of_left_out(left_out: Json) -> None:
    reasons = {"untrusted": "with a warning", "unnamed": "with no store or no shelf"}
    if parts := [f"{counted(left_out[name], 'scan')} {why}" for name, why in reasons.items() if left_out[name]]:
        warn(f"Left out: {' and '.join(parts)}. The newest: {', '.join(left_out['scans'][:5])}.")
