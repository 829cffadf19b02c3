"""Distillation: a small encoder learns which pictures a large one finds alike. Labels help, and are not needed."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skulens.matching.metric import fit_metric
from skulens.matching.references import References, l2_normalise
from skulens_training.embedding.methods.base import Method, Outputs

UNLABELLED = -1  # in place of a SKU

_TEACHER_TEMPERATURE = 0.1
_TEACHER_WEIGHT = 0.5  # the teacher's share of a labelled picture's target; its label has the rest


class Distillation(Method):
    """A method that learns from a teacher's embeddings of the training pictures, and from any labels.

    The teacher is imitated in its fitted metric, where lighting and angle count for little, so every view of a picture
    can have the same target.
    """

    def build_heads(self, num_skus: int) -> None:
        """Leave the head to `learn_from`, which knows the teacher's width."""
        self.head = nn.Identity()

    def learn_from(self, teacher: References) -> None:
        """Take the teacher's embeddings of the training pictures, in their order. A SKU may be `UNLABELLED`."""
        is_labelled = teacher.skus != UNLABELLED
        vectors = l2_normalise(teacher.vectors.astype(np.float32))
        metric = fit_metric(teacher, np.flatnonzero(is_labelled), unlabelled=vectors[~is_labelled], whiten=True)
        self.teacher = nn.Buffer(torch.from_numpy(metric.transform(vectors)), persistent=False)
        self.skus = nn.Buffer(torch.from_numpy(teacher.skus), persistent=False)
        self.head = nn.Linear(self.backbone.width, vectors.shape[1])

    def targets(self, pictures: Tensor, skus: Tensor) -> Tensor:
        """Return the pictures' indices, by which `loss` finds the teacher's embeddings."""
        return pictures

    def loss(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """Return the cross-entropy of each view's choice among the teacher's embeddings of all training pictures."""
        embeddings, pictures = F.normalize(outputs[0].flatten(0, 1), dim=1), labels.repeat_interleave(self.views)
        soft_targets = (self.teacher[pictures] @ self.teacher.T / _TEACHER_TEMPERATURE).softmax(dim=1)
        skus = self.skus[pictures, None]
        same_sku = F.normalize((skus == self.skus).float(), p=1, dim=1)
        targets = torch.where(skus == UNLABELLED, soft_targets, same_sku.lerp(soft_targets, _TEACHER_WEIGHT))
        return F.cross_entropy(embeddings @ self.teacher.T / self.settings.temperature, targets)
