"""The defaults that depend on the machine, the pictures or the backbone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skulens.recipes.presets import PRESETS
from skulens.recipes.rules import merge_settings
from skulens.recipes.settings import Settings
from skulens_training.backbones import Backbone, is_bundle
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.engine.cluster import Cluster

_DEFAULT_IMAGE_SIZE = {"resnet18": 128}  # the default encoder is for CPUs; the others start at their published size
_VAL_SHARE = 0.15
_RATE = 3e-3
_MIN_HEAD_RATE = 1e-3  # a head is new, however gently its backbone is trained
_LOW_RATE = 5e-5  # pretrained transformers and ConvNeXts forget what they know at a ResNet's rate
_SGD_FACTOR = 30


def resolve(given: Mapping[str, Any], cluster: Cluster) -> Settings:
    """Return the settings with every default but those that depend on the pictures or the backbone.

    `given` must have been through `validate_settings`.
    """
    weights = given.get("weights", Settings.weights)
    earlier = earlier_run(weights)
    inherited = {name: getattr(earlier.settings(), name) for name in ("encoder", "image_size")} if earlier else {}
    if is_bundle(weights) and not earlier:
        inherited = {"encoder": "bundle"}
    settings = merge_settings(given, inherited=inherited, processes=cluster.size)
    val_share = _VAL_SHARE if settings.queries == "val" else 0.0
    return replace(
        settings,
        val_share=val_share if settings.val_share is None else settings.val_share,
        image_size=settings.image_size or _DEFAULT_IMAGE_SIZE.get(settings.encoder),  # type: ignore[arg-type]
        device=cluster.device.type,
        precision=cluster.fastest_precision() if settings.precision == "auto" else settings.precision,
    )


def earlier_run(weights: str) -> RunFolder | None:
    """Return the run whose folder or bundle `weights` names, if there is one."""
    run = RunFolder(Path(weights).parent if is_bundle(weights) else Path(weights))
    return run if weights not in ("random", "pretrained") and run.is_run() else None


def for_pictures(settings: Settings, given: Mapping[str, Any], pictures: Sequence[Picture], processes: int) -> Settings:
    """Return the settings adjusted to the training set.

    The batch always shrinks to fit a small set. Other defaults do too, but not what the user or a preset chose.
    """
    chosen = {*given, *PRESETS.get(settings.preset or "", {})}
    adjusted: dict[str, Any] = {"batch_size": min(settings.batch_size, len(pictures)) // processes * processes}
    if settings.queue_size and "queue_size" not in chosen:
        adjusted["queue_size"] = min(settings.queue_size, len(pictures) // 2)  # or a picture meets its own key
    if settings.pictures_per_sku and "pictures_per_sku" not in chosen:
        adjusted["pictures_per_sku"] = min(settings.pictures_per_sku, settings.batch_size // 2)
    singletons = [*Counter(picture.sku for picture in pictures).values()].count(1)
    few_pairs = singletons > len(pictures) / 10 or adjusted.get("pictures_per_sku", settings.pictures_per_sku) == 1
    if settings.pictures_per_sku and "views" not in chosen and few_pairs:
        adjusted["views"] = 2  # a picture with no other of its SKU in the batch needs a second view of itself
    return replace(settings, **adjusted)


def for_backbone(settings: Settings, backbone: Backbone) -> Settings:
    """Return the settings with the image size and the learning rates that suit `backbone`."""
    forgets_easily = backbone.has_layer_norm and settings.weights != "random"
    factor = _SGD_FACTOR if settings.optimizer == "sgd" else 1
    rate = settings.learning_rate or factor * (_LOW_RATE if forgets_easily else _RATE)
    head_rate = settings.head_rate or max(rate, _MIN_HEAD_RATE)
    return replace(settings, image_size=backbone.image_size, learning_rate=rate, head_rate=head_rate)
