"""Pretrained networks as modules that map normalised pixels (batch, 3, size, size) to features (batch, width)."""

from collections.abc import Callable
from pathlib import Path

from torch import Tensor, nn


class _Pooled(nn.Module):
    """A transformers vision model, reduced to its pooled output."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.model(pixel_values=pixels).pooler_output
        return features


def _from_transformers(class_name: str, folder: Path) -> nn.Module:
    import transformers

    transformers.logging.set_verbosity_error()  # or it lists each weight of SigLIP's unused text tower
    transformers.logging.disable_progress_bar()
    return _Pooled(getattr(transformers, class_name).from_pretrained(folder, use_safetensors=True))


def _from_timm(architecture: str, folder: Path) -> nn.Module:
    import timm

    weights = {"file": str(folder / "model.safetensors")}
    model: nn.Module = timm.create_model(architecture, pretrained=True, pretrained_cfg_overlay=weights, num_classes=0)
    return model


_LOADERS: dict[str, Callable[[str, Path], nn.Module]] = {"transformers": _from_transformers, "timm": _from_timm}


def load_backbone(*, library: str, architecture: str, folder: Path) -> nn.Module:
    """Load a backbone in evaluation mode from a folder laid out as on the hub. Only safetensors are read."""
    return _LOADERS[library](architecture, folder).eval()
