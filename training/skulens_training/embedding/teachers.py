"""A teacher's embeddings of the training pictures, for distillation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skulens.matching.references import Flags, Floats, References
from skulens.recipes.errors import invalid_setting
from skulens.vision.published_weights import PUBLISHED
from skulens_training.backbones import build_backbone, is_bundle
from skulens_training.backbones.bundle_models import BundleBackbone
from skulens_training.embedding import defaults
from skulens_training.embedding.data.crops import Crops
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.data.sampling import encode_labels
from skulens_training.embedding.evaluation.features import EmbeddingNetwork, extract
from skulens_training.embedding.evaluation.retrieval import as_references
from skulens_training.embedding.methods.distillation import UNLABELLED
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.progress import Progress


def as_teacher(pictures: Sequence[Picture], vectors: Floats, packshot: Flags) -> References:
    """Return a teacher's embeddings of `pictures` as `Distillation.learn_from` takes them."""
    skus = np.where([picture.sku is None for picture in pictures], UNLABELLED, encode_labels(pictures))
    return as_references(pictures, skus, vectors, packshot)


def embed_by_teacher(teacher: str, pictures: Sequence[Picture], cluster: Cluster, progress: Progress) -> References:
    """Embed `pictures` with the encoder that the setting `teacher` names, or raise `TrainingError`."""
    encoder = _load(teacher)
    crops = Crops(pictures, encoder.backbone.image_size, keep=False)
    features = extract(encoder, crops, cluster.device, lambda _, done: progress("Embedding with the teacher", done))
    return as_teacher(pictures, features.embeddings.numpy(), features.packshot)


def _load(teacher: str) -> EmbeddingNetwork:
    if teacher in PUBLISHED:
        return EmbeddingNetwork(build_backbone(teacher, weights="pretrained", image_size=PUBLISHED[teacher].input_size))
    if is_bundle(teacher):
        return EmbeddingNetwork(BundleBackbone(Path(teacher)))
    if run := defaults.earlier_run(teacher):
        return run.encoder()
    choices = f"{', '.join(PUBLISHED)}, a run's folder or a bundle"
    raise invalid_setting(f"teacher cannot be {teacher!r}. It is one of {choices}.")
