"""The optimiser, and the schedule of its rates."""

import math
from collections import defaultdict
from itertools import chain

import torch
from torch import nn, optim

from skulens_training.engine.task import LoopSettings


def build_optimiser(network: nn.Module, settings: LoopSettings) -> optim.Optimizer:
    """Return the optimiser for `network`. Each group holds its `peak` rate, and biases and norms have no decay."""
    members = defaultdict[tuple[float, float], list[nn.Parameter]](list)
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            peak = settings.learning_rate if name.startswith("backbone.") else settings.head_rate
            members[peak, settings.weight_decay if parameter.ndim > 1 else 0.0].append(parameter)
    groups = [{"params": params, "peak": peak, "weight_decay": decay} for (peak, decay), params in members.items()]
    if settings.optimizer == "sgd":
        sgd = optim.SGD(groups, momentum=0.9, fused=True)
        # The fused kernel leaves its buffers uninitialised if a gradient scaler skips the first step.
        for parameter in chain.from_iterable(members.values()):
            sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return sgd
    return (optim.AdamW if settings.optimizer == "adamw" else optim.Adam)(groups, fused=True)


def rate_factor(step: int, steps: int, *, warmup: float, floor: float) -> float:
    """Return the share of the peak rate at `step`, counted from 0: a linear warm-up, then a cosine down to `floor`."""
    warmup_steps = int(warmup * steps)
    if step < warmup_steps:
        return (step + 1) / warmup_steps
    return floor + (1 - floor) * (1 + math.cos(math.pi * (step - warmup_steps) / (steps - warmup_steps))) / 2
