"""A run on disk. docs/training.md lists its files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from safetensors.torch import load_file, save_file
from torch import nn

from skulens.recipes.errors import TrainingError
from skulens.recipes.settings import MACHINE, Settings, names_in, validate_settings
from skulens_training.backbones import build_backbone
from skulens_training.embedding.evaluation.features import EmbeddingNetwork
from skulens_training.embedding.methods import METHODS
from skulens_training.embedding.methods.base import Method
from skulens_training.embedding.results import Result
from skulens_training.engine.files import atomically, write_json
from skulens_training.engine.monitor import Epoch
from skulens_training.engine.seeds import seeded

FORMAT = 1

_SETTINGS, _RESULT, _EVIDENCE, _SEEN = "settings.json", "result.json", "evidence.json", "seen.txt"
_HEAD = "head.safetensors"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def backbone(self) -> Path:
        return self.path / "backbone"

    @property
    def bundle(self) -> Path:
        return self.path / "bundle"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def history(self) -> Path:
        return self.path / "history.json"

    def checkpoint(self, stage: str = "training") -> Path:
        return self.path / f"checkpoint-{stage}.pt"

    def is_run(self) -> bool:
        return (self.path / _SETTINGS).is_file()

    def is_finished(self) -> bool:
        return (self.path / _RESULT).is_file()

    def settings(self) -> Settings:
        return Settings(**validate_settings(self._description()["settings"]))

    def result(self) -> Result:
        result: Result = self._read(_RESULT)
        return result

    def evidence(self) -> Any:
        return self._read(_EVIDENCE)

    def seen(self) -> set[str]:
        """The SHA-256 of every file that the backbone was trained on, in this run and those that it started from."""
        return set(self._with_weights().joinpath(_SEEN).read_text(encoding="ascii").split())

    def encoder(self) -> EmbeddingNetwork:
        """As the run evaluated it."""
        settings = self.settings()
        with seeded(0):
            backbone = build_backbone(
                settings.encoder, weights=self._with_weights() / "backbone", image_size=settings.image_size
            )
            if settings.embedding != "projection":
                return EmbeddingNetwork(backbone, nn.Identity())
            method = METHODS[settings.method](backbone, settings, 0)
        method.head.load_state_dict(load_file(self.path / _HEAD))
        return EmbeddingNetwork(backbone, method.projection()).eval()

    def check_free_for(self, settings: Settings, datasets: list[str]) -> None:
        """Refuse a folder whose work would be lost. `datasets` are checksums."""
        if not self.is_run():
            if self.path.is_file() or any(not file.name.startswith(".") for file in self.path.glob("*")):
                raise TrainingError("folder_in_use", f"{self.path} holds something that is not a run. Choose another.")
        elif self.is_finished() or self.checkpoint().exists():
            old, new = asdict(self.settings()), asdict(settings)
            changes = [
                f"{name} was {old[name]}, and is now {value}"
                for name, value in new.items()
                if value != old[name] and name not in names_in(MACHINE)
            ]
            changes += ["the dataset has changed"] * (datasets != self._description()["datasets"])
            if changes:
                detail = (
                    f"{self.path} holds another run: {'; '.join(changes[:3])}. Choose another folder, or delete it."
                )
                raise TrainingError("folder_in_use", detail)

    def begin(self, settings: Settings, datasets: list[str]) -> None:
        write_json(self.path / _SETTINGS, {"format": FORMAT, "settings": asdict(settings), "datasets": datasets})

    def save_history(self, history: list[Epoch]) -> None:
        write_json(self.history, history)

    def save_weights(self, method: Method, seen: set[str]) -> None:
        (self.path / _SEEN).write_text("".join(f"{sha256}\n" for sha256 in sorted(seen)), encoding="ascii")
        save_file(method.head.state_dict(), self.path / _HEAD)
        with atomically(self.backbone) as partial:
            method.backbone.save(partial)

    def finish(self, result: Result, evidence: object) -> None:
        write_json(self.path / _EVIDENCE, evidence)
        write_json(self.path / _RESULT, result)
        for checkpoint in self.path.glob("checkpoint-*.pt"):
            checkpoint.unlink()

    def _with_weights(self) -> Path:
        if not self.backbone.is_dir():
            detail = f"The run in {self.path} has no weights: it has not finished training, or it only evaluated."
            raise TrainingError("unusable_weights", detail)
        return self.path

    def _description(self) -> Any:
        description = self._read(_SETTINGS)
        if not isinstance(description, dict) or description.get("format") != FORMAT:
            detail = f"{self.path} is not a run in format {FORMAT}. If a newer skulens made it, upgrade."
            raise TrainingError("unusable_run", detail)
        return description

    def _read(self, name: str) -> Any:
        try:
            return json.loads((self.path / name).read_bytes())
        except (OSError, ValueError) as error:
            raise TrainingError("unusable_run", f"{self.path / name} cannot be read: {error}") from error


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
