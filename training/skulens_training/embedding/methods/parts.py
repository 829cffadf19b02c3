"""The layers and loss terms that several methods share."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import get_ema_multi_avg_fn


def mlp(*widths: int, batch_norm: bool = False) -> nn.Sequential:
    """Return a multilayer perceptron with these widths, from input to output."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths[:-1]):
        layers += [nn.Linear(inputs, outputs), *([nn.BatchNorm1d(outputs)] if batch_norm else []), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(widths[-2], widths[-1]))


def momentum_encoder(*modules: nn.Module) -> nn.Sequential:
    """Return a copy of `modules`, in sequence, that no gradient trains."""
    return copy.deepcopy(nn.Sequential(*modules)).requires_grad_(False)


def momentum_update(average: nn.Module, *modules: nn.Module, momentum: float) -> None:
    """Set each parameter of `average` to `momentum * average + (1 - momentum) * modules`."""
    online = [parameter for module in modules for parameter in module.parameters()]
    get_ema_multi_avg_fn(momentum)(list(average.parameters()), online, None)


def log_probabilities(vectors: Tensor, temperature: float) -> Tensor:
    """Return, at [i, j], the log-softmax of cosine(i, j) / temperature over every j but i.

    `vectors` is (n, width). The result is (n, n), with 0 on the diagonal.
    """
    vectors = F.normalize(vectors, dim=1)
    itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    return (vectors @ vectors.T / temperature).masked_fill(itself, -torch.inf).log_softmax(1).masked_fill(itself, 0)


def mean_over_positives(values: Tensor, labels: Tensor) -> Tensor:
    """Return the mean over i of the mean of values[i, p], where p runs over the others with i's label.

    An i with no such p is left out.
    """
    positive = (labels[:, None] == labels).fill_diagonal_(False)
    counts = positive.sum(1)
    return ((values * positive).sum(1) / counts.clamp(min=1)).sum() / (counts > 0).sum().clamp(min=1)
