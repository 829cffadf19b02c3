"""The `skulens scan` command."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.client import Client, Json, as_utf8, segment, without_none
from skulens.cli.lookup import choose_format, find_pictures
from skulens.cli.options import AsJson, Details, Form, Key, Out, Url
from skulens.cli.output import print_json, progress_reporter, warn
from skulens.cli.scan_drawing import is_picture_name, save_drawing
from skulens.cli.scan_report import write_scans
from skulens.core import limits
from skulens.core.text import printable
from skulens.vision.decoder import MAX_BYTES
from skulens_client import InvalidRequest, Scan, ScanFailed

Items = Annotated[bool, typer.Option("--items", help="List each item, in place of the counts.")]
Draw = Annotated[
    Path | None,
    typer.Option(metavar="FILE_OR_FOLDER", help="Save the photo with its boxes: a .jpg, a .png or a folder."),
]

_FAULTS_OF_THE_COMMAND = ("invalid_request", "invalid_boxes")  # which every other photo would meet too


def scan(
    paths: Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...", exists=True)],
    store: Annotated[str | None, typer.Option(help="The store's name.")] = None,
    shelf: Annotated[str | None, typer.Option(help="The shelf's name.")] = None,
    assortment: Annotated[
        str | None, typer.Option(help="What the shelf should carry, to tell what is missing.")
    ] = None,
    planogram: Annotated[str | None, typer.Option(help="What should stand where, to list the faults.")] = None,
    together: Annotated[bool, typer.Option("--together", help="The photos overlap, and make one scan.")] = False,
    taken_at: Annotated[str | None, typer.Option(metavar="TIME", help="In ISO 8601.", show_default="now")] = None,
    boxes: Annotated[
        str | None, typer.Option(help="For one photo, in the detector's place: '[[x, y, width, height], ...]'.")
    ] = None,
    items: Items = False,
    details: Details = False,
    draw: Draw = None,
    out: Out = None,
    form: Form = None,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Find, name and count the products on photos of shelves. Without --together, each is a scan of its own.

    A shelf that is set up with `skulens shelves set` needs no --assortment or --planogram.
    """
    photos = find_pictures(paths)
    form = choose_format(form, out, as_json=as_json)
    if boxes and len(photos) > 1:
        raise typer.BadParameter("it goes with one photo.", param_hint="--boxes")
    if together and len(photos) > limits.SCAN_PHOTOS:
        raise typer.BadParameter(f"it takes up to {limits.SCAN_PHOTOS} photos.", param_hint="--together")
    if draw and is_picture_name(draw) and len(photos) > 1 and not together:
        raise typer.BadParameter("with several photos it takes a folder.", param_hint="--draw")
    if draw and draw.exists() and any(map(draw.samefile, photos)):
        raise typer.BadParameter("it would replace the photo itself.", param_hint="--draw")
    client = Client(url, key)  # only now, so that a usage error is reported before a bad setting
    client.wait_until_ready()
    fields = without_none(store=store, shelf=shelf, assortment=assortment, taken_at=taken_at, boxes=boxes)
    fields |= without_none(planogram=planogram, details="true" if details else None)
    failures = []

    def results() -> Iterator[Json]:
        for result in scan_photos(client, [photos] if together else [[photo] for photo in photos], fields):
            if result["state"] == "succeeded" and result["planogram"]:
                result["compliance"] = client.call("GET", f"{scan_route(result['id'])}/compliance")
            yield result
            if result["state"] == "failed" or (draw and not save_drawing(client, result, draw)):
                failures.append(result["filename"])

    if as_json:
        print_json(list(results()))
    else:
        write_scans(results(), form, out, items=items, details=details)
    if failures:
        raise typer.Exit(1)


def scan_route(scan_id: str) -> str:
    """Return the path of a scan in the API."""
    return f"/v1/scans/{segment(scan_id)}"


def scan_photos(client: Client, groups: Sequence[Sequence[Path]], fields: Json) -> Iterator[Json]:
    """Scan each group of photos in turn, and yield the finished scans with the first photo's path as `filename`.

    A group that cannot be read or is refused spoils no other. It yields a `state` of failed, an `error` and no `id`.
    """
    for done, photos in enumerate(groups):
        name = as_utf8(str(photos[0]))
        label = name if len(groups) == 1 else f"{done + 1:,} of {len(groups):,}, {name}"
        yield {"filename": name} | _scan_group(client, photos, fields, printable(label))


def _scan_group(client: Client, photos: Sequence[Path], fields: Json, label: str) -> Json:
    with progress_reporter() as report:
        report(f"{label}: Uploading", 0)
        scan = _submit(client, photos, fields)
        scan = wait_for_scan(client, scan, lambda message, fraction: report(f"{label}: {message}", fraction))
    return with_details(client, scan) if "details" in fields and scan["id"] else scan


def with_details(client: Client, scan: Json) -> Json:
    """Return a scan again, with its SKUs' labels and barcodes."""
    detailed: Json = client.call("GET", scan_route(scan["id"]), params={"details": "true"})
    return detailed


def wait_for_scan(client: Client, scan: Json, report: Callable[[str, float], None]) -> Json:
    """Report a scan's progress until it ends, and return it as it then is. Ctrl-C leaves the scan running."""
    if scan["state"] not in ("queued", "running"):
        return scan

    def show(running: Scan) -> None:
        report(printable(running.progress.message), running.progress.fraction)

    try:
        return client.api.scans.wait(scan["id"], timeout=None, progress=show).to_json()
    except ScanFailed as failure:
        return failure.scan.to_json()
    except KeyboardInterrupt:
        warn(f"{scan['id']} goes on. Run `skulens scans show {scan['id']}` for its result.")
        raise typer.Exit(130) from None


def _submit(client: Client, photos: Sequence[Path], fields: Json) -> Json:
    """Send one scan's photos, and return it, or a failure in the same shape if a photo is at fault."""
    try:
        if any(photo.stat().st_size > MAX_BYTES for photo in photos):
            return _failure("image_too_large", f"The limit for a photo is {MAX_BYTES // 2**20} MiB. Save it as a JPEG.")
        return client.submit("/v1/scans", data=fields, files={"images": photos})
    except InvalidRequest as refusal:
        if refusal.code in _FAULTS_OF_THE_COMMAND:
            raise
        return _failure(refusal.code, refusal.detail.removeprefix(f"{as_utf8(photos[0].name)}: "))
    except OSError as error:
        return _failure("unreadable_file", f"{error.strerror}.")


def _failure(code: str, detail: str) -> Json:
    return {"id": None, "state": "failed", "error": {"code": code, "detail": detail}}
