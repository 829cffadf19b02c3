"""What a run costs to train and to use."""

import statistics
from collections.abc import Sequence
from typing import TypedDict

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from skulens.recipes.methods import METHOD_SPECS
from skulens_training.embedding.evaluation.features import EmbeddingNetwork
from skulens_training.embedding.methods.base import Method
from skulens_training.engine.monitor import Epoch
from skulens_training.engine.seeds import seeded


class Cost(TypedDict):
    """The size and the speed of a run's encoder. A value that was not measured is None."""

    parameters: int | None  # a bundle's are not counted
    batch_flops: int | None
    epoch_seconds: float | None
    images_per_second: float | None


def measure_cost(method: Method, encoder: EmbeddingNetwork, history: Sequence[Epoch]) -> Cost:
    """Return the costs of training. `images_per_second` is left for the evaluation to fill in."""
    return Cost(
        parameters=sum(parameter.numel() for parameter in encoder.parameters()) or None,
        batch_flops=_batch_flops(method) if history else None,
        epoch_seconds=statistics.median(epoch["seconds"] for epoch in history) if history else None,
        images_per_second=None,
    )


@torch.no_grad()
def _batch_flops(method: Method) -> int:
    """Count the operations in a training batch's forward pass, with every view, head and momentum encoder.

    A multiply and an add count as two.
    """
    size, pictures = method.backbone.image_size, METHOD_SPECS[method.settings.method].min_batch_size
    device = next(method.parameters()).device
    views = torch.zeros(method.views, pictures, 3, size, size, device=device)
    with seeded(0, device=device), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        method.eval()(views)  # the counter does not see into fused attention, hence the plain kind
    return int(counter.get_total_flops()) * method.settings.batch_size // pictures
