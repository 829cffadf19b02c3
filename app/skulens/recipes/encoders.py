"""The encoders that have a short name. To add one from timm, add a line to `IN_TIMM`."""

from skulens.vision.published_weights import PUBLISHED

TIMM_PREFIX = "timm/"  # may stand before any of timm's own names

IN_TIMM = {
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "resnet152": "resnet152.a1_in1k",
    "convnext-tiny": "convnext_tiny.fb_in22k_ft_in1k",
    "tinyvit-5m": "tiny_vit_5m_224.dist_in22k_ft_in1k",
    "tinyvit-21m": "tiny_vit_21m_224.dist_in22k_ft_in1k",
}

ENCODERS = sorted({*IN_TIMM, *PUBLISHED})
