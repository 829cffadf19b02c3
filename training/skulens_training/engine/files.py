import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from skulens.recipes.errors import TrainingError


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Where to write a file or a folder. It takes the name `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    yield partial
    shutil.rmtree(path, ignore_errors=True)
    partial.replace(path)


def write_json(path: Path, value: object) -> None:
    with atomically(path) as partial:
        partial.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other commands out of it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise TrainingError("folder_in_use", f"Another command is at work in {folder}.") from None
    except OSError as error:
        raise TrainingError("folder_in_use", f"{folder} cannot be written to: {error.strerror}.") from error
    with lock:
        yield
