"""`skulens import`: a folder with one subfolder a SKU."""

import mimetypes
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.catalogue import Kind
from skulens.cli.client import Client, Failure, Key, Refused, Url
from skulens.cli.output import counted, progress_bar, say, warn
from skulens.text import printable

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}
_ABOUT_ONE_FILE = (409, 413, 422)


def import_folder(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", exists=True, file_okay=False)],
    kind: Kind = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Register a folder laid out as FOLDER/SKU/picture.jpg. Safe to repeat."""
    client = Client(url, key)
    pictures, passed_over = _find_pictures(folder)
    if not pictures:
        raise Failure(f"Nothing was imported: {folder} has no pictures laid out as FOLDER/SKU/picture.jpg.")
    client.wait_until_ready()
    for path, reason in passed_over:
        warn(f"Skipped {path}: {reason}.")

    skus, created = set(), Counter[bool]()
    with progress_bar() as bar:
        task = bar.add_task("", total=len(pictures))
        for picture in pictures:  # one a request, so a bad one keeps no other out
            code = picture.parent.name
            bar.update(task, description=printable(code))
            try:
                (reference,) = client.upload("/v1/references", [picture], sku=code, name=code, kind=kind)["references"]
                skus.add(reference["sku"])
                created[reference["created"]] += 1
            except OSError as error:
                warn(f"{picture}: {error.strerror}.")
            except Refused as refusal:
                if refusal.status not in _ABOUT_ONE_FILE:
                    raise
                warn(f"{picture}: {str(refusal).removeprefix(f'{picture.name}: ')}")
            bar.advance(task)

    if not skus:
        raise Failure(f"Nothing was imported: no picture in {folder} could be used.")
    say(f"{counted(len(skus), 'SKU')}: {counted(created[True], 'new reference')}, {created[False]:,} there already.")
    if failed := len(pictures) - created.total():
        raise Failure(f"{counted(failed, 'file')} could not be imported. Fix what is listed above, and import again.")


def _find_pictures(folder: Path) -> tuple[list[Path], list[tuple[Path, str]]]:
    """The files to send, and what was passed over, with the reason."""
    pictures, passed_over = [], []
    for sku in _entries(folder):
        if not sku.is_dir():
            if _may_be_picture(sku):
                passed_over.append((sku, "it is in no SKU's folder"))
            continue
        entries = _entries(sku)
        if not entries:
            passed_over.append((sku, "the folder is empty"))
        for entry in entries:
            # Deeper folders are not read, or importing the folder above by mistake would make one SKU of everything.
            if entry.is_dir():
                passed_over.append((entry, "pictures must lie directly in their SKU's folder"))
            elif _may_be_picture(entry):
                pictures.append(entry)
            else:
                passed_over.append((entry, "it is not a picture"))
    return pictures, passed_over


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in _CLUTTER)


def _may_be_picture(file: Path) -> bool:
    """The service reads by content, so only a name that says otherwise, such as `notes.txt`, keeps a file back."""
    media_type = mimetypes.guess_type(f"file{file.suffix}")[0] or "image/"
    return media_type.startswith("image/") or media_type == "application/octet-stream"
