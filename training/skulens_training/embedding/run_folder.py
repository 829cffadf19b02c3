"""A run on disk. docs/training.md lists its files."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file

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


class RunFolder:
    """The folder of one run, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.backbone = path / "backbone"
        self.bundle = path / "bundle"
        self.report = path / "report.html"

    def checkpoint(self, stage: str = "training") -> Path:
        """Return the path of the checkpoint of training, or of another `stage`."""
        return self.path / f"checkpoint-{stage}.pt"

    def is_run(self) -> bool:
        """Return whether a run has begun here."""
        return (self.path / _SETTINGS).is_file()

    def is_finished(self) -> bool:
        """Return whether the run has its result."""
        return (self.path / _RESULT).is_file()

    def settings(self) -> Settings:
        """Return the run's resolved settings."""
        return Settings(**validate_settings(self._description()["settings"]))

    def result(self) -> Result:
        """Return the finished run's result."""
        result: Result = self._read(_RESULT)
        return result

    def evidence(self) -> Any:
        """Return the pictures and points of the report, or None if nothing was evaluated."""
        return self._read(_EVIDENCE)

    def seen(self) -> set[str]:
        """Return the SHA-256 of every file that this run, or one that it started from, trained on."""
        self._require_weights()
        return set((self.path / _SEEN).read_text(encoding="ascii").split())

    def encoder(self) -> EmbeddingNetwork:
        """Load the trained encoder, as the run evaluates and exports it."""
        settings = self.settings()
        self._require_weights()
        with seeded(0):
            backbone = build_backbone(settings.encoder, weights=self.backbone, image_size=settings.image_size)
            if settings.embedding != "projection":
                return EmbeddingNetwork(backbone)
            method = METHODS[settings.method](backbone, settings, 0)
        method.head.load_state_dict(load_file(self.path / _HEAD))
        return EmbeddingNetwork(backbone, method.projection()).eval()

    def check_free_for(self, settings: Settings, datasets: list[str]) -> None:
        """Raise `TrainingError` if this run would overwrite other work. `datasets` are checksums."""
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
            if datasets != self._description()["datasets"]:
                changes.append("the dataset has changed")
            if changes:
                cause = f"{self.path} holds another run: {'; '.join(changes[:3])}."
                raise TrainingError("folder_in_use", f"{cause} Choose another folder, or delete it.")

    def begin(self, settings: Settings, datasets: list[str]) -> None:
        """Record the settings and the datasets' checksums, which makes the folder a run."""
        write_json(self.path / _SETTINGS, {"format": FORMAT, "settings": asdict(settings), "datasets": datasets})

    def save_history(self, history: list[Epoch]) -> None:
        """Write the history so far, for those who watch the run."""
        write_json(self.path / "history.json", history)

    def save_weights(self, method: Method, seen: set[str]) -> None:
        """Write the backbone, the head, and the checksums of the files that they were trained on."""
        (self.path / _SEEN).write_text("".join(f"{sha256}\n" for sha256 in sorted(seen)), encoding="ascii")
        save_file(method.head.state_dict(), self.path / _HEAD)
        with atomically(self.backbone) as partial:
            method.backbone.save(partial)

    def finish(self, result: Result, evidence: object) -> None:
        """Write the result, which marks the run as finished, and remove the checkpoints."""
        write_json(self.path / _EVIDENCE, evidence)
        write_json(self.path / _RESULT, result)
        for checkpoint in self.path.glob("checkpoint-*.pt"):
            checkpoint.unlink()

    def _require_weights(self) -> None:
        if not self.backbone.is_dir():
            detail = f"The run in {self.path} has no weights: it has not finished training, or it only evaluated."
            raise TrainingError("unusable_weights", detail)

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
