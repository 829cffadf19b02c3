"""Atomic writes, and the lock on a run's folder."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from skulens.recipes.errors import TrainingError


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a folder, and rename it to `path` once it has been written."""
    partial = path.with_name(f".{path.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    yield partial
    shutil.rmtree(path, ignore_errors=True)
    partial.replace(path)


def write_json(path: Path, value: object) -> None:
    """Write `value` to `path` as JSON, atomically."""
    with atomically(path) as partial:
        partial.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder` and hold its lock. Raise `TrainingError` if another command holds it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise TrainingError("folder_in_use", f"Another command is at work in {folder}.") from None
    except OSError as error:
        raise TrainingError("folder_in_use", f"{folder} cannot be written to: {error.strerror}.") from error
    with lock:
        yield
