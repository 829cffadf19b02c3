"""Distillation: a small encoder learns to place each picture where a large one does, and to name its SKU."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skulens.matching.metric import fit_metric
from skulens.matching.references import References
from skulens.recipes.settings import Settings
from skulens_training.backbones import Backbone
from skulens_training.methods.base import Method, Outputs

_IMITATION = 4.0  # the weight of the cosine distance, beside the cross-entropy
_SMOOTHING = 0.1


class Student(Method):
    """`taught` are the training pictures as the teacher embeds them. It is imitated in its fitted metric, where
    lighting and angle count for little, so every view of a picture can have the same target.
    """

    def __init__(self, backbone: Backbone, settings: Settings, taught: References) -> None:
        super().__init__(backbone, settings, 0)
        metric = fit_metric(taught, np.arange(len(taught)), unlabelled=taught.vectors[:0], whiten=True)
        self.skus = nn.Buffer(torch.from_numpy(taught.skus), persistent=False)
        self.teacher = nn.Buffer(torch.from_numpy(metric.apply(taught.vectors)), persistent=False)
        self.widths = [self.teacher.shape[1], int(taught.skus.max()) + 1]
        self.head = nn.Linear(backbone.width, sum(self.widths))

    def targets(self, pictures: Tensor, skus: Tensor) -> Tensor:
        return pictures

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        placed, logits = outputs[0].flatten(0, 1).split(self.widths, dim=1)
        pictures = labels.repeat_interleave(self.views)
        distance = 1 - F.cosine_similarity(placed, self.teacher[pictures]).mean()
        return _IMITATION * distance + F.cross_entropy(logits, self.skus[pictures], label_smoothing=_SMOOTHING)
