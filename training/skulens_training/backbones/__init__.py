"""Backbones by name, from random weights, published weights or a file. `skulens.recipes.encoders` lists them."""

from pathlib import Path

from skulens.recipes.encoders import IN_TIMM
from skulens.vision.bundle import MANIFEST
from skulens.vision.published_weights import PUBLISHED, WEIGHTS
from skulens_training.backbones.backbone import Backbone
from skulens_training.backbones.mid_level import MidLevelArchitecture
from skulens_training.backbones.timm_models import TimmArchitecture
from skulens_training.backbones.transformers_models import TransformersArchitecture
from skulens_training.backbones.weights import published_weights, read_weights

__all__ = ["ARCHITECTURES", "Backbone", "build_backbone", "is_bundle"]

ARCHITECTURES: dict[str, TimmArchitecture | MidLevelArchitecture | TransformersArchitecture] = {
    **{name: TimmArchitecture(in_timm) for name, in_timm in IN_TIMM.items()},
    "resnet18-mid": MidLevelArchitecture(IN_TIMM["resnet18"], PUBLISHED["resnet18-mid"]),
    "dinov2-small": TransformersArchitecture(
        "Dinov2Model",
        PUBLISHED["dinov2-small"],
        config={"hidden_size": 384, "num_attention_heads": 6, "patch_size": 14, "image_size": 518},
    ),
    "siglip2-base": TransformersArchitecture("SiglipVisionModel", PUBLISHED["siglip2-base"], config={}),
}


def build_backbone(name: str, *, weights: str | Path, image_size: int | None = None) -> Backbone:
    """Return the named backbone, in evaluation mode and on the CPU.

    `weights` is "random", "pretrained", a file, or a folder that holds `WEIGHTS`. With no `image_size`, the backbone
    gets the size that its published weights were made for.
    """
    architecture = ARCHITECTURES.get(name) or TimmArchitecture.named(name, others=ARCHITECTURES)
    if weights == "pretrained" and name in PUBLISHED:
        weights = published_weights(name)
    if weights in ("random", "pretrained"):
        return architecture.build(image_size, pretrained=weights == "pretrained")
    file = Path(weights, WEIGHTS) if Path(weights).is_dir() else Path(weights)
    return architecture.load(image_size, read_weights(file))


def is_bundle(weights: str) -> bool:
    """Return whether the `weights` setting names a bundle's folder."""
    return weights not in ("random", "pretrained") and Path(weights, MANIFEST).is_file()
