"""Scans as tables, CSV and JSON Lines. Every count is the service's own."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

from skulens.cli.client import Json
from skulens.cli.compliance import print_compliance
from skulens.cli.options import Format
from skulens.cli.output import counted, detail_cells, print_table, say, warn
from skulens.cli.scan_drawing import box_of, place
from skulens.core.spreadsheets import ENCODING, csv_writer

_SCAN_COLUMNS = ("file", "scan", "store", "shelf", "taken_at")
_COUNT_COLUMNS = ("status", "sku", "name", "facings", "sure", "share")
_ITEM_COLUMNS = ("status", "item", "row", "position", "sku", "name", "photo", "x", "y", "width", "height")
_NOTE_COLUMNS = ("warnings", "error")


def write_scans(scans: Iterator[Json], form: Format, out: Path | None, *, items: bool, details: bool = False) -> None:
    """Print or write finished scans as they come, so that a run that is cut short keeps what it has.

    The file is opened only after the first scan, so that a refused command leaves an older file alone.
    """
    if form == "table":
        for index, scan in enumerate(scans):
            if index:
                say("")
            print_scan(scan, items=items)
        return
    scans = chain([next(scans)], scans)
    encoding = ENCODING if form == "csv" else "ascii"
    with out.open("w", encoding=encoding, newline="") if out else nullcontext(sys.stdout) as file:
        columns = (*_SCAN_COLUMNS, *(_ITEM_COLUMNS if items else _COUNT_COLUMNS), *_NOTE_COLUMNS)
        columns += tuple(detail_cells({})) if details else ()
        write = csv_writer(file, columns) if form == "csv" else None
        for scan in scans:
            if write:
                counts = {count["sku"]: detail_cells(count) for count in scan.get("counts", [])}
                for row in _csv_rows(scan, items=items):
                    write(map((row | counts.get(row.get("sku"), {})).get, columns))
            else:
                file.write(json.dumps(scan) + "\n")
            file.flush()
            warn(_headline(scan), *_warnings(scan))


def print_scan(scan: Json, *, items: bool = False) -> None:
    """Print a finished scan: its counts or its items, and then what a person should act on."""
    if scan["state"] == "failed":
        warn(_headline(scan))
        return
    say(_headline(scan))
    if items and scan["items"]:
        rows = ((place(i), i["id"], _status(i), i["sku"] or "", i["name"] or "", i["box"]) for i in scan["items"])
        print_table(("Place", "Item", "Status", "SKU", "Name", "Box"), rows)
    elif scan["counts"]:
        counts = ((c["sku"], c["name"], c["facings"], c["sure"], f"{c['share']:.0%}") for c in scan["counts"])
        print_table(("SKU", "Name", "Facings", "Sure", "Share"), counts)
    misplaced = {item["sku"]: item["name"] for item in scan["items"] if item["misplaced"]}
    say(
        *absences(scan),
        *_listed("Not in the assortment", [_named(sku, name) for sku, name in misplaced.items()]),
        *_listed("Unknown products at", [place(item) for item in scan["items"] if item["sku"] is None]),
        *_listed("Gaps", [_whereabouts(gap, scan["items"]) for gap in scan["gaps"]]),
        *_warnings(scan),
    )
    if "compliance" in scan:
        print_compliance(scan["compliance"])


def absences(scan: Json) -> Iterator[str]:
    """Yield a line for the assortment's SKUs that are missing, and one for those that are unsure, if there are any."""
    for field, title in (("missing", "Missing"), ("unsure", "Not counted, but may be there")):
        yield from _listed(title, [_named(sku, scan["names"][sku]) for sku in scan[field]])


def _headline(scan: Json) -> str:
    filename = scan.get("filename")
    if filename and len(scan.get("photos", ())) > 1:
        filename += f" and {len(scan['photos']) - 1} more"
    name = f"{filename} ({scan['id']})" if filename and scan["id"] else filename or scan["id"]
    if scan["state"] == "failed":
        retry = f" To try again: `skulens scans retry {scan['id']}`." if scan["id"] else ""
        return f"{name} failed. {scan['error']['detail']}{retry}"
    where = ", ".join(filter(None, (name, scan["store"], scan["shelf"])))
    return f"{where}: {counted(scan['facings'], 'facing')}, {scan['unknown']:,} unknown."


def _warnings(scan: Json) -> list[str]:
    return [f"Warning: {warning['detail']}" for warning in scan.get("warnings", [])]


def _listed(title: str, things: list[str]) -> list[str]:
    return [f"{title}: {', '.join(things)}"] if things else []


def _named(sku: str, name: str) -> str:
    return sku if name == sku else f"{sku} ({name})"


def _status(item: Json) -> str:
    return "corrected" if item["corrected"] else str(item["status"])


def _whereabouts(gap: Json, items: Iterable[Json]) -> str:
    """Say where a gap is, by the last item of its row that lies to its left."""
    before = [item for item in items if item["row"] == gap["row"] and box_of(item)[0] < box_of(gap)[0]]
    return f"after {place(before[-1])}" if before else f"at the start of row {gap['row']}"


def _csv_rows(scan: Json, *, items: bool) -> Iterator[Json]:
    """Yield a scan's rows by column. Each scan gives at least one, so that no photo drops out of the file."""
    shared = {"file": scan.get("filename"), "scan": scan["id"]} | {name: scan.get(name) for name in _SCAN_COLUMNS[2:]}
    if scan["state"] == "failed":
        yield shared | {"status": "error", "error": scan["error"]["detail"]}
        return
    shared["warnings"] = " ".join(warning["code"] for warning in scan["warnings"])
    rows = list(_item_rows(scan) if items else _count_rows(scan))
    yield from (shared | row for row in rows or [{"status": "empty"}])


def _count_rows(scan: Json) -> Iterator[Json]:
    misplaced = {item["sku"] for item in scan["items"] if item["misplaced"]}
    for count in scan["counts"]:
        yield count | {"status": "misplaced" if count["sku"] in misplaced else "counted"}
    if scan["unknown"]:
        yield {"status": "unknown", "facings": scan["unknown"]}
    for status in ("missing", "unsure"):
        yield from ({"status": status, "sku": sku, "name": scan["names"][sku]} for sku in scan[status])


def _item_rows(scan: Json) -> Iterator[Json]:
    for item in scan["items"]:
        yield item | {"status": _status(item), "item": item["id"]} | _sides(item)
    for gap in scan["gaps"]:
        yield {"status": "gap", "row": gap["row"], "photo": gap["photo"]} | _sides(gap)


def _sides(boxed: Json) -> Json:
    return dict(zip(_ITEM_COLUMNS[-4:], boxed["box"], strict=True))
