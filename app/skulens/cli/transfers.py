"""Large files, to and from the service."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from zipfile import ZipFile

import typer

from skulens.cli.client import Client, Failure, as_utf8
from skulens.cli.following import once
from skulens.cli.output import progress_bar, say
from skulens.text import printable

Target = Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", dir_okay=False, help="Where to save it.")]


def send(client: Client, route: str, path: Path, **fields: str | None) -> Any:
    """Upload a file as `file`, or a folder as a ZIP."""
    client.call("GET", "/v1/jobs", params={"limit": 1})  # a wrong key is better found before the gigabytes
    data = {name: as_utf8(value) for name, value in fields.items() if value is not None}
    with (
        _as_file(path) as file,
        progress_bar(count=False) as bar,
        bar.open(file, "rb", description=printable(f"Uploading {path.name}")) as content,
    ):
        return client.call("POST", route, data=data, files={"file": (as_utf8(file.name), content)}, headers=once())


def fetch(client: Client, route: str, target: Path) -> None:
    """Save an answer's body. An existing file is replaced only once the new one is whole."""
    partial = target.with_name(f"{target.name}.partial")
    try:
        with client.streaming(route) as response, partial.open("wb") as file, progress_bar(count=False) as bar:
            task = bar.add_task("Downloading", total=int(response.headers.get("content-length", 0)) or None)
            for chunk in response.iter_bytes():
                bar.advance(task, file.write(chunk))
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    say(f"Saved {target}.")


@contextmanager
def _as_file(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    files = []
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = sorted(name for name in folders if name[0] != ".")
        files += [Path(folder, name) for name in sorted(names) if name[0] != "." and Path(folder, name).is_file()]
    if not files:
        raise Failure(f"There are no files in {path}.")
    with TemporaryDirectory(prefix="skulens-") as temporary:
        packed = Path(temporary, "folder.zip")
        with ZipFile(packed, "w", strict_timestamps=False) as archive, progress_bar() as bar:
            for file in bar.track(files, description="Packing"):
                archive.write(file, as_utf8(file.relative_to(path).as_posix()))
        yield packed
