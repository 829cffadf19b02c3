"""A model as one ZIP, and its way from the file store into this machine's cache."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from shutil import rmtree
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from filelock import FileLock

from skulens.core.settings import Settings
from skulens.registry.builtin_models import BUILT_IN
from skulens.registry.tables import ModelRow
from skulens.storage import FileStore
from skulens.vision.bundle import GRAPH, MANIFEST, Bundle, BundleError

RUN = "run"  # beside the bundle's two files, a folder with what further training needs


class Place(NamedTuple):
    folder: Path  # in the cache
    file: str  # in the store


def place_of(model: ModelRow, settings: Settings) -> Place:
    if model.file is None:
        return place_of_built_in(model.id, settings)
    return Place(settings.cache_dir / "models" / Path(model.file).stem, model.file)


def place_of_built_in(name: str, settings: Settings) -> Place:
    """It is in the store only where workers and API processes may have different caches."""
    folder = BUILT_IN[name].bundle_folder(settings.cache_dir)
    return Place(folder, f"encoders/{folder.name}.zip")


def pack(bundle: Bundle, target: IO[bytes], run: Mapping[str, Path] | None = None) -> None:
    with ZipFile(target, "w", strict_timestamps=False) as archive:  # weights hardly compress
        for name in (MANIFEST, GRAPH):
            archive.write(bundle.folder / name, name)
        for name, path in (run or {}).items():
            archive.write(path, f"{RUN}/{name}")


def fetch_bundle(place: Place, files: FileStore) -> Bundle:
    """From the cache, or else through it from the store. Raises `BundleError` if neither has a sound one."""
    try:
        return Bundle.open(place.folder)
    except BundleError:
        if not files.exists(place.file):
            raise BundleError(f"The file store has no {place.file}.") from None
    place.folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{place.folder}.lock"):  # processes share a cache
        try:
            return Bundle.open(place.folder)
        except BundleError:
            _download(place, files)
            return Bundle.open(place.folder)


def _download(place: Place, files: FileStore) -> None:
    with tempfile.TemporaryDirectory(dir=place.folder.parent, suffix=".partial") as name:
        files.lend(place.file, packed := Path(name, "model.zip"))
        try:
            with ZipFile(packed) as archive:
                archive.extractall(unpacked := Path(name, "bundle"), [MANIFEST, GRAPH])
        except (BadZipFile, KeyError) as error:
            raise BundleError(f"{place.file} in the file store is damaged: {error}") from error
        rmtree(place.folder, ignore_errors=True)
        unpacked.rename(place.folder)
