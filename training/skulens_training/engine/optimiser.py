"""The optimiser, and the schedule of its rates."""

import math
from collections import defaultdict

from torch import nn, optim

from skulens.recipes.settings import Settings
from skulens_training.embedding.methods.base import Method


def optimiser_for(method: Method, settings: Settings) -> optim.Optimizer:
    """Each group has its `peak` rate."""
    members = defaultdict[tuple[float, float], list[nn.Parameter]](list)
    for name, parameter in method.named_parameters():
        if parameter.requires_grad:
            peak = settings.learning_rate if name.startswith("backbone.") else settings.head_rate
            members[peak, settings.weight_decay if parameter.ndim > 1 else 0.0].append(parameter)
    groups = [{"params": some, "peak": peak, "weight_decay": decay} for (peak, decay), some in members.items()]
    if settings.optimizer == "sgd":
        return optim.SGD(groups, momentum=0.9, fused=True)
    return (optim.AdamW if settings.optimizer == "adamw" else optim.Adam)(groups, fused=True)


def rate_share(step: int, steps: int, *, warmup: float, floor: float) -> float:
    """The share of the peak rate at `step`, counted from 0: a straight rise, then half a cosine down to `floor`."""
    rising = int(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return floor + (1 - floor) * (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2
