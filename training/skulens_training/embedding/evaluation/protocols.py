"""One encoder through the protocols that the settings name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from skulens.recipes.settings import Settings
from skulens_training.embedding.data.crops import Crops, Indices
from skulens_training.embedding.data.sampling import encode_labels
from skulens_training.embedding.evaluation.features import EmbeddingNetwork, Features, extract
from skulens_training.embedding.evaluation.fine_tuning import fine_tune
from skulens_training.embedding.evaluation.linear_probe import probe
from skulens_training.embedding.evaluation.metrics import Metrics, compute_metrics
from skulens_training.embedding.evaluation.retrieval import as_references, look_up, retrieve
from skulens_training.engine.progress import Progress, prefixed, split_progress


@dataclass(frozen=True, kw_only=True)
class Outcome:
    metrics: dict[str, Metrics]
    references: Features
    queries: Features
    truth: Indices  # these three have an entry for each query
    retrieved: Indices
    nearest: Indices


def evaluation_effort(settings: Settings) -> float:
    """Roughly how many epochs of training take as long as the protocols."""
    return 1 + settings.fine_tune_epochs * ("fine-tune" in settings.protocols)


def run_protocols(
    encoder: EmbeddingNetwork,
    references: Crops,
    queries: Crops,
    *,
    settings: Settings,
    checkpoint: Path,
    device: torch.device,
    progress: Progress,
) -> Outcome:
    numbers = encode_labels([*references.pictures, *queries.pictures])
    labels, truth = numbers[: len(references.pictures)], numbers[len(references.pictures) :]
    first, second, probing, tuning = split_progress(progress, 0.7, 0.2, 0.1, evaluation_effort(settings) - 1)
    known = extract(encoder, references, device, prefixed(first, "References"))
    asked = extract(encoder, queries, device, prefixed(second, "Queries"))
    catalogue = as_references(references.pictures, labels, known.embeddings.numpy(), known.packshot)
    retrieved, nearest = retrieve(catalogue, asked.embeddings.numpy())
    protocols: dict[str, Callable[[], Indices]] = {
        "retrieval": lambda: retrieved,
        "lookup": lambda: look_up(catalogue, asked.embeddings.numpy()),
        "linear-probe": lambda: probe(
            known.pooled.to(device),
            labels,
            asked.pooled.to(device),
            epochs=settings.probe_epochs,
            seed=settings.seed,
            progress=probing,
        ),
        "fine-tune": lambda: fine_tune(
            encoder.backbone,
            references,
            labels,
            queries,
            run=settings,
            checkpoint=checkpoint,
            device=device,
            progress=prefixed(tuning, "Fine-tune"),
        ),
    }
    figures = {name: compute_metrics(run(), truth) for name, run in protocols.items() if name in settings.protocols}
    return Outcome(
        metrics={name: figures[name] for name in settings.protocols},
        references=known,
        queries=asked,
        truth=truth,
        retrieved=retrieved[:, 0],
        nearest=nearest,
    )
