"""Weights from the hub or from a user's file, which is read as data and never run."""

import argparse
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from skulens.recipes.errors import TrainingError
from skulens.vision.bundle import file_sha256
from skulens.vision.published_weights import PUBLISHED, WEIGHTS

# The names that training code gives to the momentum encoder, which it saves beside the trained one.
_MOMENTUM_ENCODER = re.compile(r"encoder_k|key|momentum|target|teacher|ema")


@dataclass(frozen=True)
class Weights:
    """The tensors of a weights file, by their full names."""

    file: Path
    tensors: Mapping[str, Tensor]

    def of_network(self, names: Collection[str]) -> dict[str, Tensor]:
        """Return the tensors under the prefix, such as `module.encoder_q.`, that has the most of `names` below it."""
        prefixes = Counter(
            key[:cut]
            for key in self.tensors
            for cut in [0, *(dot.end() for dot in re.finditer(r"\.", key))]
            if key[cut:] in names
        )
        prefix = max(prefixes, key=lambda prefix: (prefixes[prefix], not _MOMENTUM_ENCODER.search(prefix)), default="")
        return {key.removeprefix(prefix): tensor for key, tensor in self.tensors.items() if key.startswith(prefix)}

    def check(self, **faults: Collection[str]) -> None:
        """Refuse weights that fit only in part. Each keyword names a fault, and lists the tensors that have it."""
        if found := [f"{len(names)} {fault}, such as {min(names)}" for fault, names in faults.items() if names]:
            raise TrainingError(
                "unusable_weights",
                f"The tensors in {self.file} do not fit this encoder: {'; '.join(found)}. Set encoder and image_size "
                "to those that the file was made with.",
            )


def read_weights(file: Path) -> Weights:
    """Read a `.safetensors` file or a `torch.save` checkpoint, or raise `TrainingError`."""
    if not file.is_file():
        raise TrainingError(
            "unusable_weights",
            f"There is no {file}. weights is pretrained, random, a file, or a finished run's folder.",
        )
    try:
        if file.suffix.lower() == ".safetensors":
            return Weights(file, load_file(file))
        with torch.serialization.safe_globals([argparse.Namespace]):  # checkpoints often hold their command's options
            return Weights(file, dict(_flattened(torch.load(file, map_location="cpu", weights_only=True))))
    except Exception as error:  # a damaged file can fail anywhere in a reader
        raise TrainingError(
            "unusable_weights",
            f"{file} is damaged, or holds Python objects besides tensors, which are never loaded. Save the model's "
            "state_dict alone, with torch.save or as .safetensors.",
        ) from error


def published_weights(name: str) -> Path:
    """Return the file of an encoder's published weights, from the hub or from `SKULENS_WEIGHTS_DIR` if that is set."""
    published = PUBLISHED[name]
    folder = os.environ.get("SKULENS_WEIGHTS_DIR")
    if not folder:
        with downloading(published.repository):
            return Path(hf_hub_download(published.repository, WEIGHTS, revision=published.revision))
    file = Path(folder, name, WEIGHTS).expanduser()
    if not file.is_file() or file_sha256(file) != published.sha256:
        source = f"{WEIGHTS} of {published.repository}, revision {published.revision}"
        raise TrainingError("unusable_weights", f"SKULENS_WEIGHTS_DIR is set, so {file} must be the {source}.")
    return file


@contextmanager
def downloading(what: str) -> Iterator[None]:
    """Turn any failure to download `what` into a `TrainingError`."""
    try:
        yield
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and its downloader's
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise TrainingError(
            "download_failed",
            f"Downloading {what} failed ({cause}). Check the connection to the Hugging Face hub, or fetch its "
            f"{WEIGHTS} elsewhere and set weights to that file.",
        ) from error


def _flattened(saved: object, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    """Yield each tensor in nested mappings, with its keys joined by dots."""
    if isinstance(saved, Tensor):
        yield prefix.removesuffix("."), saved
    elif isinstance(saved, Mapping):
        for key, value in saved.items():
            yield from _flattened(value, f"{prefix}{key}.")
