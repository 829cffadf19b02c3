"""`skulens lookup`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from skulens import limits
from skulens.cli.catalogue import Images
from skulens.cli.client import Client, Key, Refused, Url, as_utf8
from skulens.cli.output import AsJson, print_json, print_table, progress_bar

_FILES_AT_A_TIME = 3  # three files at their size limit fit one request
_RIVALS_SHOWN = 3


def lookup(
    images: Images,
    k: Annotated[
        int | None,
        typer.Option("-k", "--k", min=1, max=limits.MATCHES, help="How many SKUs to list for each crop."),
    ] = None,
    assortment: Annotated[str | None, typer.Option(help="Consider only this assortment's SKUs.")] = None,
    boxes: Annotated[str | None, typer.Option(help="For one photo: '[[x, y, width, height], ...]'.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Name the SKU of each crop."""
    if boxes and len(images) > 1:
        raise typer.BadParameter("it goes with one image.", param_hint="--boxes")
    client = Client(url, key)
    answer = look_up(client, images, k=str(k) if k else None, assortment=assortment, boxes=boxes)
    if as_json:
        print_json(answer)
    else:
        rows = (row for result in answer["results"] for row in _rows(result, k))
        print_table(("Crop", "Status", "SKU", "Name", "Confidence", "Score"), rows)
    if any(result["status"] == "error" for result in answer["results"]):
        raise typer.Exit(1)


def look_up(client: Client, images: Sequence[Path], **fields: str | None) -> dict[str, Any]:
    """As the API answers, for any number of images, with each one's path as its `filename`."""
    model, results = client.wait_until_ready(), []
    with progress_bar() as bar:
        task = bar.add_task("", total=len(images))
        for start in range(0, len(images), _FILES_AT_A_TIME):
            batch = images[start : start + _FILES_AT_A_TIME]
            try:
                found = client.upload("/v1/lookup", batch, **fields)["results"]
            except Refused as refusal:
                if not (found := refusal.problem.get("results")):  # there when no crop of this batch is usable
                    raise
            paths = [batch[0]] * len(found) if fields.get("boxes") else batch
            results += [result | {"filename": as_utf8(str(path))} for path, result in zip(paths, found, strict=True)]
            bar.advance(task, len(batch))
    return {"model": model, "results": results}


def _rows(result: dict[str, Any], k: int | None) -> Iterator[tuple[str, ...]]:
    """Unless `k` is given, only the SKUs that the status points to: one, a few, or none."""
    crop = f"{result['filename']} {result['box']}" if result["box"] else result["filename"]
    status = result["status"]
    matches = result["matches"][: k or {"match": 1, "ambiguous": _RIVALS_SHOWN}.get(status, 0)]
    if not matches:
        yield crop, status, "", result["error"]["detail"] if status == "error" else "", "", ""
    for match in matches:
        yield crop, status, match["sku"], match["name"], f"{match['confidence']:.0%}", f"{match['score']:.3f}"
        crop = status = ""
