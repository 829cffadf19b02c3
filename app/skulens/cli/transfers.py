"""Large files, to and from the service."""

import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from zipfile import ZipFile

import typer

from skulens.cli.client import Client, Failure, Refused, as_utf8
from skulens.cli.job_progress import once
from skulens.cli.output import progress_bar, say, warn
from skulens.core.archives import visible_files
from skulens.core.text import printable

Target = Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", dir_okay=False, help="Where to save it.")]


def check_key(client: Client, route: str) -> None:
    """A wrong key is better found before the gigabytes. The route looks at it before it misses its form."""
    try:
        client.call("POST", route)
    except Refused as refusal:
        if refusal.status != 422:
            raise


def send(client: Client, route: str, path: Path, **fields: str | None) -> Any:
    """Upload a file as `file`, or a folder as a ZIP."""
    check_key(client, route)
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


def pack(archive: ZipFile, folder: Path, files: Sequence[Path]) -> list[str]:
    """Returns what could not be read, and why."""
    faults = []
    with progress_bar() as bar:
        for file in bar.track(files, description="Packing"):
            try:
                if not stat.S_ISREG(file.stat().st_mode):
                    continue
                file.open("rb").close()
            except OSError as error:
                faults.append(f"{file}: {error.strerror}.")
            else:
                archive.write(file, as_utf8(file.relative_to(folder).as_posix()))
    return faults


@contextmanager
def _as_file(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    if not (files := list(visible_files(path))):
        raise Failure(f"There are no files in {path}.")
    with TemporaryDirectory(prefix="skulens-") as temporary:
        with ZipFile(packed := Path(temporary, "folder.zip"), "w", strict_timestamps=False) as archive:
            for fault in pack(archive, path, files):
                warn(fault)
        yield packed
