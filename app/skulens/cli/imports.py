"""The `skulens import` and `skulens export` commands."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from skulens.cli.client import Client, Failure, as_utf8
from skulens.cli.job_progress import download_output, finish
from skulens.cli.options import AsJson, Kind, Target, Wait
from skulens.cli.output import counted, warn
from skulens.cli.picture_urls import fetch_into
from skulens.cli.results import show_problems
from skulens.cli.transfers import check_key, pack, upload_file
from skulens.core.archives import is_hidden, visible_files
from skulens.core.problems import Problem
from skulens.imports.contents import is_url, may_be_picture, open_contents
from skulens.imports.entries import Entry, ReadError
from skulens.imports.formats import read_documents
from skulens.imports.formats.headings import ASSIGNABLE, parse_columns

_ROUTE = "/v1/imports"


def import_catalogue(
    client: Client,
    path: Annotated[Path, typer.Argument(metavar="FOLDER_OR_FILE", exists=True)],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check everything, and change nothing.")] = False,
    kind: Kind = None,
    layout: Annotated[
        Literal["auto", "folders", "names"], typer.Option(help="Whether a picture's folder or its own name is its SKU.")
    ] = "auto",
    encoding: Annotated[str | None, typer.Option(help="Of a CSV file, such as windows-1250.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=HEADING", help=f"What a column is: {', '.join(ASSIGNABLE)}. Repeat it for more."),
    ] = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Import a folder, a ZIP, a CSV file, a workbook, a shop's export, or COCO or YOLO boxes. Safe to repeat."""
    try:
        columns = parse_columns(column or ())
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--column") from None
    check_key(client, _ROUTE)
    with TemporaryDirectory(prefix="skulens-") as temporary:
        upload, errors = _prepare_upload(path, Path(temporary, f"{path.resolve().stem[:100]}.zip"), encoding, columns)
        warn(*errors)
        job = upload_file(
            client, _ROUTE, upload, dry_run=str(dry_run), kind=kind, layout=layout, encoding=encoding, columns=column
        )
    job = finish(client, job, wait=wait, as_json=as_json)
    count = len(errors) + (job["result"] or {}).get("problem_count", 0)
    if count:
        raise Failure(f"{counted(count, 'problem')}. Put right what is listed, and import again.")


def export_catalogue(client: Client, out: Target = None) -> None:
    """Save the catalogue as a ZIP of a workbook and its pictures, which `skulens import` takes."""
    job = download_output(client, client.submit("/v1/exports"), "export", out or Path("catalogue.zip"))
    show_problems(job)
    if count := job["result"]["problem_count"]:
        raise Failure(f"{counted(count, 'picture')} could not be exported.")


def _prepare_upload(path: Path, packed: Path, encoding: str | None, columns: dict[str, str]) -> tuple[Path, list[str]]:
    """Return the file to upload, and a message for each file that could not be read.

    A folder is packed into the ZIP `packed`. So is a table that names pictures beside it or by URL, along with them.
    """
    missing, is_table = _missing_pictures(path, encoding, columns)
    urls = [written for written in missing if is_url(written)]
    beside = [*filter(None, (_picture_inside(path.parent, written) for written in missing))] if is_table else []
    errors = []
    if path.is_dir():
        files = list(visible_files(path))
        if not files:
            raise Failure(f"Nothing was imported. There are no files in {path}.")
        errors = pack(packed, path, files)
    elif not urls and not beside:
        return path, []
    elif is_table:
        errors = pack(packed, path.parent, [*dict.fromkeys([path, *beside])])
    else:  # a ZIP whose tables name URLs
        shutil.copyfile(path, packed)
    fetch_into(packed, urls)
    return packed, errors


def _missing_pictures(path: Path, encoding: str | None, columns: dict[str, str]) -> tuple[list[str], bool]:
    """Return the pictures that the tables in `path` name and it does not hold, and whether `path` is itself a table."""
    missing: dict[str, None] = {}
    name = as_utf8(path.name)
    # A file that cannot be read here is uploaded all the same, and the service says what is wrong with it.
    with suppress(Problem, LookupError), open_contents(path, name) as contents:
        for entry in (each for each in read_documents(contents, encoding, columns) if isinstance(each, Entry)):
            for picture in entry.pictures:
                try:
                    contents.find(picture.path, beside=entry.location.file)
                except ReadError:
                    missing[picture.path] = None
        return list(missing), contents.paths == [name] and not path.is_dir()
    return [], False


def _picture_inside(folder: Path, written: str) -> Path | None:
    """Return the picture that a table names, if it lies inside `folder`.

    A table may be someone else's, so it must not have a file from outside its own folder uploaded.
    """
    with suppress(OSError, ValueError):
        parts = (folder / written.replace("\\", "/")).resolve().relative_to(folder.resolve()).parts
        file = folder.joinpath(*parts)
        if not any(map(is_hidden, parts)) and may_be_picture(written) and file.is_file():
            return file
    return None
