"""The linear probe: one linear layer, trained with cross-entropy on frozen pooled features."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skulens_training.embedding.data.crops import Indices
from skulens_training.embedding.evaluation.metrics import TOP_K
from skulens_training.engine.progress import Progress
from skulens_training.engine.seeds import seeded

_BATCH_SIZE = 256
_RATE = 0.01
_WEIGHT_DECAY = 1.0


def probe(references: Tensor, labels: Indices, queries: Tensor, epochs: int, seed: int, progress: Progress) -> Indices:
    """Fit a linear classifier to the references' features, and return each query's best SKUs.

    Features are standardised on the references, so that one learning rate suits every encoder.
    """
    mean, std = references.mean(0), references.std(0)
    std = std + 0.1 * std.mean() + 1e-12  # a feature that hardly varies among the references must not be blown up
    references, targets = (references - mean) / std, torch.from_numpy(labels).to(references.device)
    with seeded(seed):
        layer = nn.Linear(references.shape[1], int(labels.max()) + 1).to(references.device)
        nn.init.zeros_(layer.weight)
        nn.init.zeros_(layer.bias)
        optimiser = torch.optim.AdamW(layer.parameters(), lr=_RATE, weight_decay=_WEIGHT_DECAY)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs * math.ceil(len(labels) / _BATCH_SIZE))
        for epoch in range(epochs):
            progress("Linear probe", epoch / epochs)
            for batch in torch.randperm(len(labels)).to(references.device).split(_BATCH_SIZE):
                optimiser.zero_grad()
                torch.autograd.backward(F.cross_entropy(layer(references[batch]), targets[batch]))
                optimiser.step()
                schedule.step()
    return classify(layer, (queries - mean) / std)


@torch.no_grad()
def classify(classifier: nn.Module, features: Tensor) -> Indices:
    """Return the `TOP_K` best classes for each row of `features`."""
    logits: Tensor = classifier(features)
    return logits.topk(min(TOP_K, logits.shape[1])).indices.cpu().numpy()
