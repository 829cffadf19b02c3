"""Backbones by name, from random weights, published weights or a file. A new one is a line below."""

from pathlib import Path

from skulens.vision.published import PUBLISHED, WEIGHTS
from skulens_training.backbones.backbone import Architecture, Backbone
from skulens_training.backbones.from_timm import FromTimm
from skulens_training.backbones.from_transformers import FromTransformers
from skulens_training.backbones.weights import download, read_weights

__all__ = ["ARCHITECTURES", "Backbone", "build_backbone"]

ARCHITECTURES: dict[str, Architecture] = {
    "resnet18": FromTimm("resnet18.a1_in1k"),
    "resnet50": FromTimm("resnet50.a1_in1k"),
    "resnet152": FromTimm("resnet152.a1_in1k"),
    "convnext-tiny": FromTimm("convnext_tiny.fb_in22k_ft_in1k"),
    "tinyvit-5m": FromTimm("tiny_vit_5m_224.dist_in22k_ft_in1k"),
    "tinyvit-21m": FromTimm("tiny_vit_21m_224.dist_in22k_ft_in1k"),
    "dinov2-small": FromTransformers(
        "Dinov2Model",
        PUBLISHED["dinov2-small"],
        config={"hidden_size": 384, "num_attention_heads": 6, "patch_size": 14, "image_size": 518},
    ),
    "siglip2-base": FromTransformers("SiglipVisionModel", PUBLISHED["siglip2-base"], config={}),
}


def build_backbone(name: str, *, weights: str | Path, image_size: int | None = None) -> Backbone:
    """In evaluation mode, on the CPU. `weights` is "random", "pretrained", a file, or a folder that holds `WEIGHTS`."""
    architecture = ARCHITECTURES.get(name) or FromTimm.named(name, others=ARCHITECTURES)
    if weights == "pretrained" and name in PUBLISHED:
        weights = download(PUBLISHED[name])
    if weights in ("random", "pretrained"):
        return architecture.build(image_size, pretrained=weights == "pretrained")
    file = Path(weights, WEIGHTS) if Path(weights).is_dir() else Path(weights)
    return architecture.load(image_size, read_weights(file))
