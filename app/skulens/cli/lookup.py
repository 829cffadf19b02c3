"""The `skulens lookup` command."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.client import Client, Failure, Json, as_utf8
from skulens.cli.options import AsJson, Details, Form, Format, Key, Out, Url
from skulens.cli.output import counted, detail_cells, print_json, print_table, progress_bar, warn
from skulens.core import limits
from skulens.core.archives import visible_files
from skulens.core.spreadsheets import ENCODING, csv_writer
from skulens.imports.contents import may_be_picture, named_as_picture
from skulens_client import ApiError

_BATCH_FILES = 16
_BATCH_BYTES = 64 * 2**20
_AMBIGUOUS_MATCHES_SHOWN = 3
_MIN_AMBIGUOUS_FOR_HINT = 20
_COLUMNS = ("file", "box", "status", "rank", "sku", "name", "confidence", "score", "error")


def lookup(
    paths: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...", exists=True)],
    k: Annotated[
        int | None, typer.Option("-k", "--k", min=1, max=limits.MATCHES, help="How many SKUs to list for each crop.")
    ] = None,
    assortment: Annotated[str | None, typer.Option(help="Consider only this assortment's SKUs.")] = None,
    boxes: Annotated[str | None, typer.Option(help="For one photo: '[[x, y, width, height], ...]'.")] = None,
    details: Details = False,
    out: Out = None,
    form: Form = None,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Name the SKU of each crop. A folder is searched through."""
    images = find_pictures(paths)
    form = choose_format(form, out, as_json=as_json)
    if boxes and len(images) > 1:
        raise typer.BadParameter("it goes with one image.", param_hint="--boxes")
    client = Client(url, key)  # only now, so that a usage error is reported before a bad setting
    model = client.wait_until_ready()
    statuses = Counter[str]()

    def results() -> Iterator[Json]:
        fields = {
            "k": str(k) if k else None,
            "assortment": assortment,
            "boxes": boxes,
            "details": "true" if details else None,
        }
        for result in look_up(client, images, **fields):
            statuses[result["status"]] += 1
            yield result

    if as_json:
        print_json({"model": model, "results": list(results())})
    elif form == "table":
        rows = (row for result in results() for row in _table_rows(result, k))
        print_table(("Crop", "Status", "SKU", "Name", "Confidence", "Score"), rows)
    else:
        _write_results(results(), out, form, k, details=details)
        tally = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        warn(f"{counted(statuses.total(), 'crop')}: {tally}.")
    if statuses["ambiguous"] >= _MIN_AMBIGUOUS_FOR_HINT and statuses["ambiguous"] > 9 * statuses["match"]:
        warn("Few crops are a match. `skulens calibration` shows what a lower precision would give.")
    if statuses["error"]:
        raise typer.Exit(1)


def look_up(client: Client, images: Sequence[Path], **fields: str | None) -> Iterator[Json]:
    """Look up any number of images, in batches, and yield the API's results with each image's path as `filename`."""
    with progress_bar() as bar:
        task = bar.add_task("", total=len(images))
        for batch in _batches(images):
            found = _look_up_batch(client, batch, fields)
            paths = [batch[0]] * len(found) if fields.get("boxes") else batch
            yield from (result | {"filename": as_utf8(str(path))} for path, result in zip(paths, found, strict=True))
            bar.advance(task, len(batch))


def choose_format(form: Format | None, out: Path | None, *, as_json: bool) -> Format:
    """Return the format that was asked for, or else the one that `out` has by its name. Refuse what does not fit."""
    form = form or ("table" if out is None else "csv" if out.suffix.lower() == ".csv" else "jsonl")
    if (as_json and form != "table") or (out and (form == "table" or named_as_picture(out.name))):
        raise typer.BadParameter("it takes CSV or JSON Lines, and does not go with --json.", param_hint="--out")
    return form


def find_pictures(paths: Sequence[Path]) -> list[Path]:
    """Return the files among `paths`, and the pictures in the folders among them at any depth."""
    return [file for path in paths for file in (_pictures_in(path) if path.is_dir() else [path])]


def _pictures_in(folder: Path) -> list[Path]:
    found = [file for file in visible_files(folder) if may_be_picture(file.name) and file.is_file()]
    if not found:
        raise Failure(f"There are no pictures in {folder}.")
    return found


def _batches(images: Sequence[Path]) -> Iterator[list[Path]]:
    """Split the images into batches of a bounded number of files and bytes."""
    batch, size = list[Path](), 0
    for image in images:
        image_size = image.stat().st_size if image.exists() else 0
        if batch and (len(batch) == _BATCH_FILES or size + image_size > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(image)
        size += image_size
    yield batch


def _look_up_batch(client: Client, batch: list[Path], fields: Mapping[str, str | None]) -> list[Json]:
    """Return the results of one batch. A file that cannot be read or sent gets an error, and spoils no other result."""
    try:
        return list(client.upload_images("/v1/lookup", batch, **fields)["results"])
    except ApiError as refusal:
        if found := refusal.problem.get("results"):  # a refusal has these when no crop of the batch is usable
            return list(found)
        if refusal.status != 413 or fields.get("boxes"):
            raise
        error = {"code": "image_too_large", "detail": refusal.detail}
    except OSError as cause:
        error = {"code": "unreadable_file", "detail": f"{cause.strerror}."}
    if len(batch) > 1:
        return [result for image in batch for result in _look_up_batch(client, [image], fields)]
    return [{"filename": "", "box": None, "status": "error", "matches": [], "error": error}]


def _write_results(results: Iterator[Json], out: Path | None, form: Format, k: int | None, *, details: bool) -> None:
    """Write results as they come, so that a run that is cut short keeps what it has.

    The file is opened only after the first result, so that a refused lookup leaves an older file alone.
    """
    results = chain([next(results)], results)
    encoding = ENCODING if form == "csv" else "ascii"
    with out.open("w", encoding=encoding, newline="") if out else nullcontext(sys.stdout) as file:
        if form == "jsonl":
            file.writelines(json.dumps(result) + "\n" for result in results)
            return
        write = csv_writer(file, (*_COLUMNS, *(detail_cells({}) if details else ())))
        for result in results:
            crop = (result["filename"], result["box"] and json.dumps(result["box"]), result["status"])
            for rank, match in enumerate(result["matches"][: k or 1], 1):
                write((*crop, rank, *map(match.get, _COLUMNS[4:]), *(detail_cells(match).values() if details else ())))
            if not result["matches"]:
                write((*crop, *[""] * 5, result.get("error", {}).get("detail")))


def _table_rows(result: Json, k: int | None) -> Iterator[tuple[str, ...]]:
    """Yield the rows of one result: `k` of them, or else one for a match, a few if ambiguous, and no SKU otherwise."""
    crop = f"{result['filename']} {result['box']}" if result["box"] else result["filename"]
    status = result["status"]
    matches = result["matches"][: k or {"match": 1, "ambiguous": _AMBIGUOUS_MATCHES_SHOWN}.get(status, 0)]
    if not matches:
        yield crop, status, "", (result.get("error") or result.get("reason") or {}).get("detail", ""), "", ""
    for match in matches:
        yield crop, status, match["sku"], match["name"], f"{match['confidence']:.0%}", f"{match['score']:.3f}"
        crop = status = ""
    if matches and result.get("reason"):
        yield "", "", "", result["reason"]["detail"], "", ""
