"""`skulens calibration`, `calibrate` and `health`."""

from typing import Annotated, Any

import typer

from skulens.cli.client import Client, Key, Url, as_utf8
from skulens.cli.job_progress import Wait, finish, once
from skulens.cli.output import AsJson, counted, print_json, print_table, say

_SHOWN = 15  # of each finding
_REASONS = {
    "no_pictures": "It has no pictures.",
    "packshots_only": "It has only packshots.",
    "few_photos": "It has few store photos.",
    "often_missed": "Its own photos often miss it.",
}


def calibration(
    precision: Annotated[
        float | None, typer.Option(min=50, max=99.9, metavar="PERCENT", help="How many matches must be right.")
    ] = None,
    automatic: Annotated[bool | None, typer.Option(help="Refit as the catalogue changes.")] = None,
    store_photos: Annotated[
        str | None,
        typer.Option(metavar="DATASET", help="Unlabelled photos, for a catalogue of packshots; '' for none."),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Show what each precision costs in coverage, and choose one."""
    given = {"precision": precision and round(precision / 100, 5), "automatic": automatic, "store_photos": store_photos}
    body: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if store_photos is not None:
        body["store_photos"] = as_utf8(store_photos) or None
    found = Client(url, key).call("PATCH", "/v1/calibration", json=body)
    if as_json:
        print_json(found)
        return
    _describe(found)
    say(f"For a precision of {found['precision']:.1%}, a match takes a confidence of {found['threshold']:.1%}.")
    if found["coverage"]:
        columns = ("precision", "threshold", "known_matched", "strangers_matched")
        rows = ([f"{row[name]:.1%}" for name in columns] for row in found["coverage"])
        print_table(("Precision", "Least confidence", "Your products matched", "Others matched"), rows)


def calibrate(wait: Wait = True, as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Refit the metric and the confidence now. The service also does so by itself."""
    client = Client(url, key)
    finish(
        client, client.call("POST", "/v1/jobs", json={"kind": "calibrate"}, headers=once()), wait=wait, as_json=as_json
    )


def health(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Show the expected accuracy, and the worst of what could be put right. With --json, all of it."""
    found = Client(url, key).call("GET", "/v1/catalogue/health")
    if as_json:
        print_json(found)
        return
    _describe(found)
    say(f"The fit saw {counted(found['packshots'], 'packshot')} and {counted(found['store_photos'], 'store photo')}.")
    if found["trials"]:
        shares = f"the first SKU is right for {found['top1']:.1%}, and one of the first five for {found['top5']:.1%}"
        say(f"Of {found['trials']:,} held-out photos, {shares}.")
    needy = [(_name(each), _REASONS[each["reason"]]) for each in found["need_photos"]]
    _list(f"More photos would help {counted(found['need_photos_count'], 'SKU')}.", ("SKU", "Why"), needy)
    pairs = [(*map(_name, pair["skus"]), pair["count"]) for pair in found["confused"]]
    _list(f"Confused: {counted(len(pairs), 'pair')}.", ("SKU", "And", "Times"), pairs)
    odd = [(r["reference"], _name(r), _name(r["looks_like"]), f"{r['confidence']:.0%}") for r in found["mislabelled"]]
    _list(
        f"Perhaps mislabelled: {counted(len(odd), 'reference')}.", ("Reference", "Is under", "Looks like", "Sure"), odd
    )


def _describe(found: dict[str, Any]) -> None:
    say(f"{found['model']}: {found['note']}")
    if found["warning"]:
        say(found["warning"])
    if not found["up_to_date"]:
        say("There are changes that no fit has seen yet. `skulens calibrate` refits now.")


def _name(sku: dict[str, Any]) -> str:
    return str(sku["sku"] if sku["sku"] == sku["name"] else f"{sku['sku']} {sku['name']}")


def _list(title: str, headers: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        say("")
        say(title)
        print_table(headers, rows[:_SHOWN])
