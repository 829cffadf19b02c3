"""Making a local file or folder readable at a second path."""

import shutil
from pathlib import Path


def link_or_copy(source: Path, path: Path) -> None:
    """Link `path` to `source`, or copy that where links need a privilege, as on Windows. Raise if `path` exists."""
    try:
        path.symlink_to(source, target_is_directory=source.is_dir())
    except FileExistsError:
        raise
    except OSError:
        if path.exists():
            raise FileExistsError(path) from None
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, path)
