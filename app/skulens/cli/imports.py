"""`skulens import` and `skulens export`."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal
from zipfile import ZipFile

import typer

from skulens.cli.catalogue import Kind
from skulens.cli.client import Client, Failure, Key, Url, as_utf8
from skulens.cli.job_progress import Wait, finish, follow, once, require_success
from skulens.cli.output import AsJson, counted, warn
from skulens.cli.picture_urls import fetch_into
from skulens.cli.results import show_problems
from skulens.cli.transfers import Target, check_key, fetch, pack, send
from skulens.core.archives import is_hidden, visible_files
from skulens.core.problems import Problem
from skulens.imports.contents import is_url, may_be_picture, open_contents
from skulens.imports.entries import Entry, ReadError
from skulens.imports.formats import read_documents

_ROUTE = "/v1/imports"


def import_catalogue(
    path: Annotated[Path, typer.Argument(metavar="FOLDER_OR_FILE", exists=True)],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check everything, and change nothing.")] = False,
    kind: Kind = None,
    layout: Annotated[
        Literal["auto", "folders", "names"], typer.Option(help="Whether a picture's folder or its own name is its SKU.")
    ] = "auto",
    encoding: Annotated[str | None, typer.Option(help="Of a CSV file, such as windows-1250.")] = None,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Import a folder, a ZIP, a CSV file, a workbook or COCO boxes. Safe to repeat."""
    check_key(client := Client(url, key), _ROUTE)
    with TemporaryDirectory(prefix="skulens-") as temporary:
        upload, unread = _gather(path, Path(temporary, f"{path.resolve().stem[:100]}.zip"), encoding)
        for fault in unread:
            warn(fault)
        job = send(client, _ROUTE, upload, dry_run=str(dry_run), kind=kind, layout=layout, encoding=encoding)
    job = follow(client, job) if wait else job
    finish(client, job, wait=wait, as_json=as_json)
    if count := len(unread) + (job["result"] or {}).get("problem_count", 0):
        raise Failure(f"{counted(count, 'problem')}. Put right what is listed, and import again.")


def export_catalogue(out: Target = None, url: Url = None, key: Key = None) -> None:
    """Save the catalogue as a ZIP of a workbook and its pictures, which `skulens import` takes."""
    client = Client(url, key)
    require_success(job := follow(client, client.call("POST", "/v1/exports", headers=once())))
    fetch(client, f"/v1/jobs/{job['id']}/export", out or Path("catalogue.zip"))
    client.call("DELETE", f"/v1/jobs/{job['id']}")  # or the service would keep a copy
    show_problems(job)
    if count := job["result"]["problem_count"]:
        raise Failure(f"{counted(count, 'picture')} could not be exported.")


def _gather(path: Path, packed: Path, encoding: str | None) -> tuple[Path, list[str]]:
    """The file to upload, and what could not be read. A table takes along the pictures that it names."""
    missing, alone = _missing_pictures(path, encoding)
    urls = [written for written in missing if is_url(written)]
    folder = path if path.is_dir() else path.parent
    beside = [file for written in missing if alone and (file := _below(folder, written))]
    if not (path.is_dir() or urls or beside):
        return path, []
    files = [*visible_files(path)] if path.is_dir() else [*dict.fromkeys([path, *beside])] if alone else []
    if path.is_dir() and not files:
        raise Failure(f"Nothing was imported. There are no files in {path}.")
    if not files:  # a ZIP, whose tables name URLs
        shutil.copyfile(path, packed)
    with ZipFile(packed, "a", strict_timestamps=False) as archive:
        unread = pack(archive, folder, files)
        fetch_into(archive, urls)
    return packed, unread


def _missing_pictures(path: Path, encoding: str | None) -> tuple[list[str], bool]:
    """As its tables write them; and whether `path` is itself the table."""
    missing: dict[str, None] = {}
    with (
        suppress(Problem, LookupError),
        open_contents(path, name := as_utf8(path.name)) as contents,
    ):  # the service says why
        for entry in (each for each in read_documents(contents, encoding) if isinstance(each, Entry)):
            for picture in entry.pictures:
                try:
                    contents.find(picture.path, beside=entry.location.file)
                except ReadError:
                    missing[picture.path] = None
        return list(missing), contents.paths == [name] and not path.is_dir()
    return [], False


def _below(folder: Path, written: str) -> Path | None:
    """A table may be someone else's, so it cannot have a file from outside its own folder uploaded."""
    with suppress(OSError, ValueError):
        parts = (folder / written.replace("\\", "/")).resolve().relative_to(folder.resolve()).parts
        if not any(map(is_hidden, parts)) and may_be_picture(written) and (file := folder.joinpath(*parts)).is_file():
            return file
    return None
