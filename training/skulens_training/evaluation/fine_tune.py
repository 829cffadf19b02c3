"""The fine-tune protocol: a copy of the backbone and a new classifier are trained together, and then classify."""

import copy
from pathlib import Path

import torch
from torch import nn

from skulens_training.backbones import Backbone
from skulens_training.cluster import Cluster
from skulens_training.data.crops import Crops, Indices
from skulens_training.defaults import for_backbone
from skulens_training.evaluation.features import Encoder, extract
from skulens_training.evaluation.linear_probe import classify
from skulens_training.loop import Loop
from skulens_training.methods.cross_entropy import CrossEntropy
from skulens_training.progress import Progress
from skulens_training.seeding import seeded
from skulens_training.settings import Settings


def fine_tune(
    backbone: Backbone,
    references: Crops,
    labels: Indices,
    queries: Crops,
    *,
    run: Settings,
    checkpoint: Path,
    device: torch.device,
    progress: Progress,
) -> Indices:
    """Each query's best SKUs. The recipe is `cross-entropy`'s default whatever the `run` used, so that runs compare."""
    settings = Settings(
        **CrossEntropy.defaults,
        epochs=run.fine_tune_epochs,
        batch_size=min(Settings.batch_size, run.batch_size, len(labels)),
        seed=run.seed,
        precision=run.precision,
    )
    with seeded(run.seed):
        method = CrossEntropy(copy.deepcopy(backbone), for_backbone(settings, backbone), int(labels.max()) + 1)
    if run.train_blocks:
        method.backbone.freeze_all_but(run.train_blocks)
    Loop(method, references, labels, Cluster(device)).fit(checkpoint, progress)
    features = extract(Encoder(method.backbone, nn.Identity()), queries, device, progress)
    return classify(method.head, features.pooled.to(device))
