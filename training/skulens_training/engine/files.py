import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
