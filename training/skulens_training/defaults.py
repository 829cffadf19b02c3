"""From the settings that a user gave to all of them.

What was given wins, then an earlier run's encoder, then the preset, then the method's defaults, then ours.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from skulens_training.backbones import Backbone
from skulens_training.cluster import Cluster
from skulens_training.data.folders import Picture
from skulens_training.errors import invalid_setting
from skulens_training.methods import METHODS
from skulens_training.presets import PRESETS
from skulens_training.run_folder import RunFolder
from skulens_training.settings import METHOD, Settings, names_in, require_one_of

_QUICK_SIZE = {"resnet18": 128}  # the default encoder is for CPUs; the others start at their published size
_VAL_SHARE = 0.15
_RATE = 3e-3
_LEAST_HEAD_RATE = 1e-3  # a head is new, however gently its backbone is trained
_GENTLE_RATE = 5e-5  # pretrained transformers and ConvNeXts forget what they know at a ResNet's rate
_SGD_FACTOR = 30


def method_name(given: Mapping[str, Any]) -> str:
    if "preset" in given:
        require_one_of("preset", given["preset"], PRESETS)
    name: str = given.get("method") or PRESETS.get(given.get("preset", ""), {}).get("method", Settings.method)
    require_one_of("method", name, METHODS)
    return name


def unread(given: Mapping[str, Any]) -> list[str]:
    """The names of the settings that belong to other methods."""
    return [name for name in names_in(METHOD) if name not in METHODS[method_name(given)].defaults]


def resolve(given: Mapping[str, Any], cluster: Cluster) -> Settings:
    """All but what depends on the backbone or the pictures. `given` has been through `checked`."""
    method = method_name(given)
    if mistaken := [name for name in unread(given) if name in given]:
        readers = ", ".join(name for name, other in METHODS.items() if mistaken[0] in other.defaults)
        raise invalid_setting(f"{method} has no use for {mistaken[0]}. It is a setting of {readers}.")
    preset = {
        name: value for name, value in PRESETS.get(given.get("preset", ""), {}).items() if name not in unread(given)
    }
    earlier = earlier_run(given.get("weights", Settings.weights))
    inherited = {name: getattr(earlier.settings(), name) for name in ("encoder", "image_size")} if earlier else {}
    settings = Settings(**{**METHODS[method].defaults, **preset, **inherited, **given})

    if settings.max_images and (settings.min_images or 0) > settings.max_images:
        raise invalid_setting(f"min_images ({settings.min_images}) is above max_images ({settings.max_images}).")
    if settings.batch_size < (least := METHODS[method].least_batch * cluster.size):
        raise invalid_setting(f"batch_size is {settings.batch_size}, and {method} needs {least} or more here.")
    if settings.batch_size < 2 * given.get("pictures_per_sku", 1):
        sizes = f"A batch_size of {settings.batch_size} has no room for two SKUs"
        raise invalid_setting(f"{sizes} with a pictures_per_sku of {settings.pictures_per_sku}.")
    val_share = _VAL_SHARE * (settings.queries == "val") if settings.val_share is None else settings.val_share
    return replace(
        settings,
        val_share=val_share,
        image_size=settings.image_size or _QUICK_SIZE.get(settings.encoder),  # type: ignore[arg-type]
        device=cluster.device.type,
        precision=_fastest_precision(cluster.device) if settings.precision == "auto" else settings.precision,
    )


def earlier_run(weights: str) -> RunFolder | None:
    run = RunFolder(Path(weights))
    return run if weights not in ("random", "pretrained") and run.is_run() else None


def for_pictures(settings: Settings, given: Mapping[str, Any], pictures: Sequence[Picture], processes: int) -> Settings:
    """A batch shrinks to the set. So do our own defaults, but not what the user or a preset chose."""
    chosen = {*given, *PRESETS.get(settings.preset or "", {})}
    suited: dict[str, Any] = {"batch_size": min(settings.batch_size, len(pictures)) // processes * processes}
    if settings.queue_size and "queue_size" not in chosen:
        suited["queue_size"] = min(settings.queue_size, len(pictures) // 2)  # or a picture is its own negative
    if settings.pictures_per_sku and "pictures_per_sku" not in chosen:
        suited["pictures_per_sku"] = min(settings.pictures_per_sku, settings.batch_size // 2)
    alone = [*Counter(picture.sku for picture in pictures).values()].count(1)
    few_pairs = alone > len(pictures) / 10 or suited.get("pictures_per_sku", settings.pictures_per_sku) == 1
    if settings.views and "views" not in chosen and few_pairs:
        suited["views"] = 2  # a picture with no other of its SKU in the batch needs a second view of itself
    return replace(settings, **suited)


def for_backbone(settings: Settings, backbone: Backbone) -> Settings:
    gentle = backbone.has_layer_norm and settings.weights != "random"
    factor = _SGD_FACTOR if settings.optimizer == "sgd" else 1
    rate = settings.learning_rate or factor * (_GENTLE_RATE if gentle else _RATE)
    head_rate = settings.head_rate or max(rate, _LEAST_HEAD_RATE)
    return replace(settings, image_size=backbone.image_size, learning_rate=rate, head_rate=head_rate)


def _fastest_precision(device: torch.device) -> str:
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"  # emulated, it is far slower
