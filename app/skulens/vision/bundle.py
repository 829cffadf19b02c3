"""A model on disk: an ONNX graph, and a manifest that says how to feed it."""

import enum
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMAT = 1
GRAPH = "model.onnx"
MANIFEST = "manifest.json"
MAX_INPUT_SIZE = 1024
MAX_DIMENSION = 16_384


class Task(enum.StrEnum):
    """What a model does. One model of each task is active."""

    EMBEDDING = "embedding"
    DETECTION = "detection"


class BundleError(ValueError):
    """A folder does not hold a usable bundle."""


@dataclass(frozen=True, kw_only=True)
class Bundle:
    """A model's folder and its manifest.

    The graph takes normalised float32 pixels, channels first. An encoder's takes (batch, 3, input_size, input_size) and
    gives (batch, dimension). A detector's takes (1, 3, height, width), in any multiples of 32, and gives (1, 5,
    height / 8, width / 8): for each cell a score from 0 to 1, and the distances in pixels from the cell's centre to its
    box's left, top, right and bottom edges. Its `input_size` is the long side at which a photo is first looked at.
    """

    folder: Path
    input_size: int
    mean: Sequence[float]
    std: Sequence[float]
    dimension: int = 0  # only an encoder has one
    threshold: float = 0.0  # only a detector has one: the lowest score that counts as a product
    task: str = Task.EMBEDDING
    origin: Mapping[str, str]
    sha256: str

    @classmethod
    def open(cls, folder: str | Path) -> "Bundle":
        """Read the manifest and check the graph against its checksum. Raises `BundleError`."""
        folder = Path(folder)
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            version = manifest.pop("format")
            bundle = cls(folder=folder, **manifest) if version == FORMAT else None
            checksum = file_sha256(folder / GRAPH)
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise BundleError(f"{folder} is not a readable bundle: {error}") from error
        if bundle is None:
            raise BundleError(f"{folder} has bundle format {version}; this release reads {FORMAT}. Upgrade skulens.")
        if bundle.task not in list(Task):
            raise BundleError(f"{folder} is for a task that this release does not know. Upgrade skulens.")
        if not bundle._is_valid():
            raise BundleError(f"{folder / MANIFEST} has a value of the wrong type, or out of its range.")
        if checksum != bundle.sha256:
            raise BundleError(f"{folder / GRAPH} is damaged: it does not match the checksum in its manifest.")
        return bundle

    def _is_valid(self) -> bool:
        """Return whether each value of the manifest has its type, and is within its range."""

        def within(values: Any, count: int, kinds: tuple[type, ...], low: float, high: float) -> bool:
            is_list = isinstance(values, list) and len(values) == count
            return is_list and all(type(value) in kinds and low <= value <= high for value in values)

        return (
            within([self.input_size], 1, (int,), 1, MAX_INPUT_SIZE)
            and within([self.dimension], 1, (int,), int(self.task == Task.EMBEDDING), MAX_DIMENSION)
            and within([self.threshold], 1, (int, float), 0, 1)
            and within(self.mean, 3, (int, float), -1000, 1000)
            and within(self.std, 3, (int, float), 1e-6, 1000)
            and isinstance(self.origin, dict)
            and all(isinstance(value, str) for value in self.origin.values())
        )


def write_manifest(bundle: Bundle) -> None:
    """Write a bundle's manifest into its folder. An encoder's names no task, so that every release can read it."""
    manifest = {"format": FORMAT} | asdict(bundle)
    del manifest["folder"]
    if bundle.task == Task.EMBEDDING:
        del manifest["task"], manifest["threshold"]
    (bundle.folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def graph_input(bundle: Bundle, crops: Sequence[NDArray[np.uint8]]) -> NDArray[np.float32]:
    """Normalise crops as the manifest says, channels first."""
    pixels = np.stack(crops).transpose(0, 3, 1, 2).astype(np.float32, order="C")
    pixels /= 255
    pixels -= np.array(bundle.mean, np.float32)[:, None, None]
    pixels /= np.array(bundle.std, np.float32)[:, None, None]
    return pixels


def file_sha256(path: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
