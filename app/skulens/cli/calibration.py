"""The `skulens calibration`, `calibrate` and `health` commands."""

from typing import Annotated, Any

import typer

from skulens.cli.client import Client, Json, without_none
from skulens.cli.options import AsJson
from skulens.cli.output import counted, print_json, print_table, say

_MAX_ROWS = 15  # of each kind of finding
_REASONS = {
    "no_pictures": "It has no pictures.",
    "packshots_only": "It has only packshots.",
    "few_photos": "It has few store photos.",
    "often_missed": "Its own photos often miss it.",
}


def calibration(
    client: Client,
    precision: Annotated[
        float | None, typer.Option(min=50, max=99.9, metavar="PERCENT", help="How many matches must be right.")
    ] = None,
    automatic: Annotated[bool | None, typer.Option(help="Refit as the catalogue changes.")] = None,
    store_photos: Annotated[
        str | None,
        typer.Option(metavar="DATASET", help="Unlabelled photos, for a catalogue of packshots; '' for none."),
    ] = None,
    strangers: Annotated[
        float | None,
        typer.Option(
            min=0, max=90, metavar="PERCENT", help="How many crops show no registered product; 0 estimates it."
        ),
    ] = None,
    cascade: Annotated[bool | None, typer.Option(help="Let scans ask a small draft encoder first.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what each precision costs in coverage, and choose one."""
    body = without_none(precision=precision and round(precision / 100, 5), automatic=automatic, cascade=cascade)
    if store_photos is not None:
        body["store_photos"] = store_photos or None
    if strangers is not None:
        body["stranger_share"] = round(strangers / 100, 5) or None
    found = client.call("PATCH", "/v1/calibration", json=body)
    if as_json:
        print_json(found)
        return
    _print_fit_state(found)
    say(f"For a precision of {found['precision']:.1%}, a match takes a confidence of {found['threshold']:.1%}.")
    if found["coverage"]:
        say(f"That holds if {found['fitted_stranger_share']:.0%} of crops show products that are not registered.")
        columns = ("precision", "threshold", "known_matched", "strangers_matched")
        rows = ([f"{row[name]:.1%}" for name in columns] for row in found["coverage"])
        print_table(("Precision", "Least confidence", "Your products matched", "Others matched"), rows)
    say((status := found["cascade_status"])["note"])
    if status["in_use"]:
        shares = f"{status['top1']:.1%} of held-out photos, against {status['top1_without']:.1%} without the draft"
        say(f"The first SKU is then right for {shares}. {status['escalated']:.0%} needed {found['model']}.")


def calibrate(client: Client) -> Json:
    """Refit the metric and the confidence now. The service also does so by itself."""
    return client.submit("/v1/jobs", json={"kind": "calibrate"})


def health(client: Client, as_json: AsJson = False) -> None:
    """Show the expected accuracy, and the worst of what could be put right. With --json, all of it."""
    found = client.call("GET", "/v1/catalogue/health")
    if as_json:
        print_json(found)
        return
    _print_fit_state(found)
    say(f"The fit saw {counted(found['packshots'], 'packshot')} and {counted(found['store_photos'], 'store photo')}.")
    if found["trials"]:
        shares = f"the first SKU is right for {found['top1']:.1%}, and one of the first five for {found['top5']:.1%}"
        say(f"Of {found['trials']:,} held-out photos, {shares}.")
    rows: list[Any] = [_week_row(week) for week in found["weeks"]]
    _print_findings("By week.", ("From", "Answers", "Matched", "Unknown", "First answer right", "Matches right"), rows)
    rows = [(_name(sku), sku["store_photos"], _share(sku["matched"])) for sku in found["next_photos"]]
    _print_findings("Photograph these next, for the most matches.", ("SKU", "Store photos", "Matched now"), rows)
    rows = [(_name(sku), _REASONS[sku["reason"]]) for sku in found["need_photos"]]
    _print_findings(f"More photos would help {counted(found['need_photos_count'], 'SKU')}.", ("SKU", "Why"), rows)
    rows = [(*map(_name, pair["skus"]), pair["count"]) for pair in found["confused"]]
    _print_findings(f"Confused: {counted(len(rows), 'pair')}.", ("SKU", "And", "Times"), rows)
    rows = [(r["reference"], _name(r), _name(r["looks_like"]), f"{r['confidence']:.0%}") for r in found["mislabelled"]]
    title = f"Perhaps mislabelled: {counted(len(rows), 'reference')}."
    _print_findings(title, ("Reference", "Is under", "Looks like", "Sure"), rows)
    rows = [(_name(m["from"]), _name(m["into"]), ", ".join(m["reasons"]).replace("_", " ")) for m in found["merges"]]
    title = f"Perhaps one product: {counted(found['merge_count'], 'pair')}. `skulens skus merge FROM INTO` joins two."
    _print_findings(title, ("From", "Into", "Why"), rows)


def _week_row(week: Json) -> tuple[Any, ...]:
    checked = (("top1", "checked"), ("match_precision", "checked_matches"))
    right = (f"{_share(week[share])} of {week[count]:,} checked" if week[count] else "" for share, count in checked)
    return week["start"], f"{week['answers']:,}", _share(week["matched"]), _share(week["unknown"]), *right


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.0%}"


def _print_fit_state(found: Json) -> None:
    say(f"{found['model']}: {found['note']}")
    if found["warning"]:
        say(found["warning"])
    if not found["up_to_date"]:
        say("There are changes that no fit has seen yet. `skulens calibrate` refits now.")


def _name(sku: Json) -> str:
    """Return a SKU's code, followed by its name if that differs."""
    return str(sku["sku"] if sku["sku"] == sku["name"] else f"{sku['sku']} {sku['name']}")


def _print_findings(title: str, headers: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        say("", title)
        print_table(headers, rows[:_MAX_ROWS])
