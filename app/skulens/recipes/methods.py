"""The list of training methods. To add one, add a file to `skulens_training/embedding/methods` and a line below."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class MethodSpec(NamedTuple):
    """What is known of a training method without importing torch."""

    class_path: str  # `module:Class`, within `skulens_training.embedding.methods`
    defaults: Mapping[str, Any]  # the method reads these settings of the group `METHOD`, and no others
    needs_labels: bool = False
    min_batch_size: int = 2  # pictures in each process


_SIMCLR = {"temperature": 0.2, "projection_size": 128, "embedding": "backbone"}
_BYOL = {"projection_size": 256, "embedding": "backbone", "ema_momentum": 0.99, "predictor_layers": 2}
_LABELLED = {"pictures_per_sku": 3, "views": 1}
_SUPCON = {**_LABELLED, "temperature": 0.1, "projection_size": 256, "embedding": "backbone"}
_CS_SCL = {**_SUPCON, "common_size": 192, "alpha": 0.005, "beta": 0.005}

METHOD_SPECS: Mapping[str, MethodSpec] = {
    "simclr": MethodSpec("simclr:SimClr", _SIMCLR),
    "moco": MethodSpec("moco:Moco", {**_SIMCLR, "ema_momentum": 0.99, "queue_size": 1024}, min_batch_size=4),
    "byol": MethodSpec("byol:Byol", _BYOL),
    "cross-entropy": MethodSpec("cross_entropy:CrossEntropy", {**_LABELLED, "head_rate": 0.01}, needs_labels=True),
    "supcon": MethodSpec("supcon:SupCon", _SUPCON, needs_labels=True),
    "cs-scl": MethodSpec("cs_scl:CsScl", _CS_SCL, needs_labels=True),
    "cs-scl-overlap": MethodSpec("cs_scl:CsScl", {**_CS_SCL, "overlap": 28}, needs_labels=True),
    "distillation": MethodSpec(
        "distillation:Distillation", {"teacher": "siglip2-base", "temperature": 0.07, "views": 1}
    ),
}
