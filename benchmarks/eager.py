"""A built-in encoder as one would run it without a service: in eager PyTorch, in float32."""

from collections.abc import Callable, Sequence

import torch
from PIL import Image
from torchvision.transforms import v2

from skulens.core.settings import read_settings
from skulens.registry.builtin_models import BuiltIn
from skulens_training.backbones import build_backbone
from skulens_worker.steps.weights import fetch_weights


def eager_encoder(encoder: BuiltIn) -> Callable[[Sequence[Image.Image]], torch.Tensor]:
    """Return the function that embeds one batch of RGB pictures."""
    weights = fetch_weights(encoder, read_settings().weights_dir, lambda *_: None)
    network = build_backbone(encoder.name, weights=weights)
    resize = v2.Resize((encoder.input_size,) * 2, v2.InterpolationMode.BICUBIC)
    prepare = v2.Compose(
        [resize, v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(encoder.mean, encoder.std)]
    )

    @torch.inference_mode()
    def embed(pictures: Sequence[Image.Image]) -> torch.Tensor:
        return torch.nn.functional.normalize(network(torch.stack([prepare(each) for each in pictures])))

    return embed
