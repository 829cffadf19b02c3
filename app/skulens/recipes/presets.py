"""The settings that the two studies publish. docs/methods.md says what we assumed where they are silent."""

from collections.abc import Mapping
from typing import Any

_STUDY_A = {
    "encoder": "resnet50",
    "weights": "random",
    "image_size": 224,
    "augmentation": "study-a",
    "weight_decay": 1e-4,
    "warmup": 0.0,
    "fine_tune_epochs": 50,
}
_LARGE = _STUDY_A | {"epochs": 150, "probe_epochs": 50}
_SMALL = _STUDY_A | {"epochs": 1000, "probe_epochs": 250}
_SIMCLR = {"method": "simclr", "optimizer": "adam", "batch_size": 256, "temperature": 0.07}
_MOCO = {"method": "moco", "optimizer": "sgd", "temperature": 0.07, "ema_momentum": 0.999}
_BYOL = {"method": "byol", "optimizer": "sgd", "batch_size": 256, "ema_momentum": 0.996}

PRESETS: Mapping[str, Mapping[str, Any]] = {
    "simclr-large": _LARGE | _SIMCLR | {"learning_rate": 0.01},
    "simclr-small": _SMALL | _SIMCLR | {"learning_rate": 0.0015},
    "moco-large": _LARGE | _MOCO | {"learning_rate": 0.001, "batch_size": 128, "queue_size": 16_384},
    "moco-small": _SMALL | _MOCO | {"learning_rate": 0.0015, "batch_size": 64, "queue_size": 4096},
    "byol-large": _LARGE | _BYOL | {"learning_rate": 0.01},
    "byol-small": _SMALL | _BYOL | {"learning_rate": 0.1},
    "study-b": {
        "image_size": 224,
        "augmentation": "study-b",
        "optimizer": "sgd",
        "batch_size": 96,
        "learning_rate": 0.01,
        "warmup": 0.0,
        "rate_floor": 0.008,
        "views": 2,
        "temperature": 0.07,
        "projection_size": 256,
        "alpha": 0.005,
        "beta": 0.005,
    },
}
