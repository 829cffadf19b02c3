"""Uploads and downloads of large files, with a progress bar."""

import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from skulens.cli.client import Client, Failure, Json, as_utf8, without_none
from skulens.cli.output import progress_bar, say, warn
from skulens.core.archives import visible_files
from skulens.core.text import printable
from skulens_client import ApiError


def check_key(client: Client, route: str) -> None:
    """Raise `ApiError` if the key may not use an upload route, before any gigabytes are sent.

    The route checks the key before the form, so an empty request that gets a 422 has a good key.
    """
    try:
        client.call("POST", route)
    except ApiError as refusal:
        if refusal.status != 422:
            raise


def upload_file(client: Client, route: str, path: Path, **fields: str | list[str] | None) -> Json:
    """Upload a file, or a folder as a ZIP, in the form field `file`, and return the answer."""
    check_key(client, route)
    with (
        _as_file(path) as file,
        progress_bar(count=False) as bar,
        bar.open(file, "rb", description=printable(f"Uploading {path.name}")) as content,
    ):
        return client.submit(route, data=without_none(**fields), files={"file": (file.name, content)})


def download_file(client: Client, route: str, target: Path) -> None:
    """Save an answer's body. An existing file is replaced only once the new one is whole."""
    with progress_bar(count=False) as bar:
        task = bar.add_task("Downloading", total=None)
        client.api.download(route, target, progress=lambda done, total: bar.update(task, completed=done, total=total))
    say(f"Saved {target}.")


def pack(target: Path, folder: Path, files: Sequence[Path]) -> list[str]:
    """Write `files`, which lie in `folder`, to a new ZIP. Return a message for each one that could not be read."""
    errors = []
    with ZipFile(target, "w", strict_timestamps=False) as archive, progress_bar() as bar:
        for file in bar.track(files, description="Packing"):
            try:
                if not stat.S_ISREG(file.stat().st_mode):
                    continue
                file.open("rb").close()
            except OSError as error:
                errors.append(f"{file}: {error.strerror}.")
            else:
                archive.write(file, as_utf8(file.relative_to(folder).as_posix()))
    return errors


@contextmanager
def _as_file(path: Path) -> Iterator[Path]:
    """Yield `path` if it is a file, or a temporary ZIP of it if it is a folder."""
    if not path.is_dir():
        yield path
        return
    files = list(visible_files(path))
    if not files:
        raise Failure(f"There are no files in {path}.")
    with TemporaryDirectory(prefix="skulens-") as temporary:
        packed = Path(temporary, "folder.zip")
        warn(*pack(packed, path, files))
        yield packed
