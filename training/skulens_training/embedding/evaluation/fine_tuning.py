"""The fine-tune protocol: a copy of the backbone and a new classifier are trained together, and then classify."""

import copy
from pathlib import Path

from skulens.recipes.methods import METHOD_SPECS
from skulens.recipes.settings import Settings
from skulens_training.backbones import Backbone
from skulens_training.embedding.data.crops import Indices
from skulens_training.embedding.defaults import for_backbone
from skulens_training.embedding.evaluation.features import EmbeddingNetwork, EvaluationData, extract
from skulens_training.embedding.evaluation.linear_probe import classify
from skulens_training.embedding.methods.cross_entropy import CrossEntropy
from skulens_training.embedding.task import EmbeddingTask
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.loop import Loop
from skulens_training.engine.progress import Progress, split_progress
from skulens_training.engine.seeds import seeded


def fine_tune(backbone: Backbone, data: EvaluationData, run: Settings, checkpoint: Path, progress: Progress) -> Indices:
    """Fine-tune on the references, and return each query's best SKUs.

    It trains with the defaults of `cross-entropy`, whatever method the `run` used, so that runs can be compared.
    """
    pictures = data.references.pictures
    settings = Settings(
        **METHOD_SPECS["cross-entropy"].defaults,
        epochs=run.fine_tune_epochs,
        batch_size=min(Settings.batch_size, run.batch_size, len(pictures)),
        seed=run.seed,
        precision=run.precision,
        checkpoint_seconds=run.checkpoint_seconds,
    )
    with seeded(run.seed):
        method = CrossEntropy(copy.deepcopy(backbone), for_backbone(settings, backbone), len({p.sku for p in pictures}))
    if run.train_blocks:
        method.backbone.freeze_all_but(run.train_blocks)
    training, embedding = split_progress(progress, settings.epochs, 0.1)
    Loop(EmbeddingTask(method, data.references, Cluster(data.device))).fit(checkpoint, training)
    features = extract(EmbeddingNetwork(method.backbone), data.queries, data.device, embedding)
    return classify(method.head, features.pooled.to(data.device))
