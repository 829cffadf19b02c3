"""Distillation: a small encoder learns which pictures a large one finds alike, and which show the same SKU."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skulens.matching.metric import fit_metric
from skulens.matching.references import References
from skulens.recipes.settings import Settings
from skulens_training.backbones import Backbone
from skulens_training.embedding.methods.base import Outputs
from skulens_training.embedding.methods.cross_entropy import CrossEntropy

_TEMPERATURE = 0.07
_TEACHER_TEMPERATURE = 0.1
_TEACHER_WEIGHT = 0.5  # the teacher's share of the target; the labels have the rest


class Student(CrossEntropy):
    """A method that learns from a teacher's embeddings of the training pictures, and from their labels.

    The teacher is imitated in its fitted metric, where lighting and angle count for little, so every view of a picture
    can have the same target. Only model selection uses it, so it is not among `METHODS`.
    """

    def __init__(self, backbone: Backbone, settings: Settings, teacher: References) -> None:
        metric = fit_metric(teacher, np.arange(len(teacher)), unlabelled=teacher.vectors[:0], whiten=True)
        embeddings = torch.from_numpy(metric.transform(teacher.vectors))
        super().__init__(backbone, settings, embeddings.shape[1])  # so the linear head maps into the teacher's space
        self.skus = nn.Buffer(torch.from_numpy(teacher.skus), persistent=False)
        self.teacher = nn.Buffer(embeddings, persistent=False)

    def targets(self, pictures: Tensor, skus: Tensor) -> Tensor:
        """Return the pictures' indices, by which `loss` finds the teacher's embeddings."""
        return pictures

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """Return the cross-entropy of each view's choice among the teacher's embeddings of all training pictures."""
        embeddings, pictures = F.normalize(outputs[0].flatten(0, 1), dim=1), labels.repeat_interleave(self.views)
        soft_targets = (self.teacher[pictures] @ self.teacher.T / _TEACHER_TEMPERATURE).softmax(dim=1)
        same_sku = F.normalize((self.skus[pictures, None] == self.skus).float(), p=1, dim=1)
        return F.cross_entropy(embeddings @ self.teacher.T / _TEMPERATURE, same_sku.lerp(soft_targets, _TEACHER_WEIGHT))
