"""The evaluation of one encoder by the protocols that the settings name."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from skulens.recipes.settings import Settings
from skulens_training.embedding.data.sampling import encode_labels
from skulens_training.embedding.evaluation.features import EmbeddingNetwork, EvaluationData, Features, extract
from skulens_training.embedding.evaluation.fine_tuning import fine_tune
from skulens_training.embedding.evaluation.linear_probe import probe
from skulens_training.embedding.evaluation.metrics import Metrics, compute_metrics, most_confused
from skulens_training.embedding.evaluation.retrieval import as_references, look_up, nearest_reference, retrieve
from skulens_training.engine.progress import Progress, prefixed, split_progress

_CONFUSED_PAIRS = 12


class Outcome(NamedTuple):
    """What the protocols found for one encoder."""

    metrics: dict[str, Metrics]  # by protocol
    references: Features
    queries: Features
    confused: list[tuple[int, int, int]]  # for each pair of SKUs: a query, its nearest reference, and the count


def evaluation_effort(settings: Settings) -> float:
    """Return roughly how many epochs of training take as long as the protocols."""
    return 1 + (settings.fine_tune_epochs if "fine-tune" in settings.protocols else 0)


def run_protocols(
    encoder: EmbeddingNetwork, data: EvaluationData, settings: Settings, checkpoint: Path, progress: Progress
) -> Outcome:
    """Evaluate `encoder` by each protocol that the settings name. `checkpoint` is for the fine-tune protocol."""
    pictures = data.references.pictures
    labels, truth = np.split(encode_labels([*pictures, *data.queries.pictures]), [len(pictures)])
    first, second, probing, tuning = split_progress(progress, 0.7, 0.2, 0.1, evaluation_effort(settings) - 1)
    references = extract(encoder, data.references, data.device, prefixed(first, "References"))
    queries = extract(encoder, data.queries, data.device, prefixed(second, "Queries"))
    catalogue = as_references(pictures, labels, references.embeddings.numpy(), references.packshot)

    vectors = queries.embeddings.numpy()
    ranked = {"retrieval": retrieve(catalogue, vectors)}
    if "lookup" in settings.protocols:
        ranked["lookup"] = look_up(catalogue, vectors)
    if "linear-probe" in settings.protocols:
        train, test = references.pooled.to(data.device), queries.pooled.to(data.device)
        ranked["linear-probe"] = probe(train, labels, test, settings.probe_epochs, settings.seed, probing)
    if "fine-tune" in settings.protocols:
        ranked["fine-tune"] = fine_tune(encoder.backbone, data, settings, checkpoint, prefixed(tuning, "Fine-tune"))

    metrics = {name: compute_metrics(ranked[name], truth) for name in settings.protocols}
    best = ranked["retrieval"][:, 0]
    pairs = most_confused(best, truth, _CONFUSED_PAIRS)
    confused = [(i, nearest_reference(catalogue, vectors[i], best[i]), count) for i, count in pairs]
    return Outcome(metrics, references, queries, confused)
