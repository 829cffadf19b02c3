"""A model's ZIP archive: packing it, and fetching it from the file store into this machine's cache."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from filelock import FileLock

from skulens.core.settings import Settings
from skulens.registry.builtin_models import BUILT_IN
from skulens.registry.tables import ModelRow
from skulens.storage import FileStore
from skulens.vision.bundle import GRAPH, MANIFEST, Bundle, BundleError, Task
from skulens.vision.detector import BUILT_IN_FOLDER

RUN = "run"  # beside the bundle's two files, a folder with what further training needs
REINSTALL = "It comes with skulens, so install that again."


class Location(NamedTuple):
    """The two places where a model's bundle lies."""

    folder: Path  # in the cache
    file: str | None  # in the store; None for the built-in detector, which comes with the package


def locate(model: ModelRow, settings: Settings) -> Location:
    """Return where a model's bundle lies."""
    if model.file is None and model.task == Task.DETECTION:
        return Location(BUILT_IN_FOLDER, None)
    if model.file is None:
        return locate_built_in(model.id, settings)
    return Location(settings.cache_dir / "models" / Path(model.file).stem, model.file)


def locate_built_in(name: str, settings: Settings) -> Location:
    """Return where a built-in encoder's bundle lies.

    It is in the store only if workers and API processes may have different caches.
    """
    folder = BUILT_IN[name].bundle_folder(settings.cache_dir)
    return Location(folder, f"encoders/{folder.name}.zip")


def pack(bundle: Bundle, target: IO[bytes], run: Mapping[str, Path] | None = None) -> None:
    """Write a bundle to `target` as a ZIP, with any files of the run that trained it."""
    with ZipFile(target, "w", strict_timestamps=False) as archive:  # weights hardly compress
        for name in (MANIFEST, GRAPH):
            archive.write(bundle.folder / name, name)
        for name, path in (run or {}).items():
            archive.write(path, f"{RUN}/{name}")


def fetch_bundle(location: Location, files: FileStore) -> Bundle:
    """Open a bundle in the cache, after downloading it if need be. Raise `BundleError` if there is no intact one."""
    if location.file is None:
        return Bundle.open(location.folder)
    with suppress(BundleError):
        return Bundle.open(location.folder)
    if not files.exists(location.file):
        raise BundleError(f"The file store has no {location.file}.")
    location.folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{location.folder}.lock"):  # processes share a cache
        with suppress(BundleError):
            return Bundle.open(location.folder)
        _download(location.file, location.folder, files)
        return Bundle.open(location.folder)


def _download(file: str, folder: Path, files: FileStore) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent, suffix=".partial") as name:
        packed, unpacked = Path(name, "model.zip"), Path(name, "bundle")
        files.lend(file, packed)
        try:
            with ZipFile(packed) as archive:
                archive.extractall(unpacked, [MANIFEST, GRAPH])
        except (BadZipFile, KeyError) as error:
            raise BundleError(f"{file} in the file store is damaged: {error}") from error
        rmtree(folder, ignore_errors=True)
        unpacked.rename(folder)
