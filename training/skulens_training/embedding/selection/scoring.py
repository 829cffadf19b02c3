"""The scoring of a model on held-out pictures, in the service's runtime and with a matcher fitted to the rest."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skulens.matching.references import Flags, Floats, References
from skulens.vision import Encoder, read_crop
from skulens.vision.crops import Crop, looks_like_packshot
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.data.sampling import encode_labels
from skulens_training.embedding.evaluation.evaluation_split import EvaluationSplit
from skulens_training.embedding.evaluation.metrics import Metrics, compute_metrics
from skulens_training.embedding.evaluation.retrieval import as_references, look_up
from skulens_training.embedding.teachers import as_teacher
from skulens_training.engine.progress import Progress

Vectors = Mapping[str, Floats]  # by a picture's SHA-256

_TIMED_SECONDS = 2.0
_TIMED_BATCH_SIZE = 8


@dataclass(frozen=True, kw_only=True)
class Scores:
    """A model's accuracy on the queries, and its speed."""

    metrics: Metrics
    correct: Flags  # for each query
    crops_per_second: float


class Scorer:
    """The scorer of any model's embeddings on one evaluation split."""

    def __init__(self, split: EvaluationSplit, pictures: Sequence[Picture]) -> None:
        self.split = split
        self._packshot = {picture.sha256: looks_like_packshot(read(picture, 224)) for picture in pictures}

    def references(self, pictures: Sequence[Picture], vectors: Vectors) -> References:
        """Return `pictures` with their `vectors`, as the matcher's references."""
        keys = [picture.sha256 for picture in pictures]
        packshot = np.array([self._packshot[key] for key in keys])
        return as_references(pictures, encode_labels(pictures), np.stack([vectors[key] for key in keys]), packshot)

    def teacher(self, pictures: Sequence[Picture], vectors: Vectors) -> References:
        """Return `pictures` with a teacher's `vectors`. Any that is not the dataset's is taken for a store photo."""
        packshot = np.array([self._packshot.get(picture.sha256, False) for picture in pictures])
        return as_teacher(pictures, np.stack([vectors[picture.sha256] for picture in pictures]), packshot)

    def score(self, vectors: Vectors, crops_per_second: float) -> Scores:
        """Return the scores of a model whose embeddings are `vectors`, by the lookup protocol."""
        references, queries = self.split.references, self.split.queries
        truth = encode_labels([*references, *queries])[len(references) :]
        ranked = look_up(self.references(references, vectors), np.stack([vectors[query.sha256] for query in queries]))
        return Scores(
            metrics=compute_metrics(ranked, truth), correct=ranked[:, 0] == truth, crops_per_second=crops_per_second
        )


def embed(encoder: Encoder, pictures: Sequence[Picture], known: Vectors, progress: Progress) -> Vectors:
    """Return the `known` embeddings, together with new ones for the `pictures` that they lack."""
    missing = [picture for picture in pictures if picture.sha256 not in known]

    def crops() -> Iterator[Crop]:
        for i, picture in enumerate(missing):
            progress("Embedding", i / len(missing))
            yield read(picture, encoder.bundle.input_size)

    vectors = zip((picture.sha256 for picture in missing), encoder.embed(crops()), strict=True)
    return {**known, **dict(vectors)}


def measure_speed(encoder: Encoder, picture: Picture) -> float:
    """Return the encoder's crops a second. The best of a few tries counts, as the machine may have other work."""
    crops = [read(picture, encoder.bundle.input_size)] * _TIMED_BATCH_SIZE
    seconds: list[float] = []
    while len(seconds) < 2 or (sum(seconds) < _TIMED_SECONDS and len(seconds) < 20):
        start = time.perf_counter()
        encoder.embed(crops)
        seconds.append(time.perf_counter() - start)
    return len(crops) / min(seconds)


def read(picture: Picture, size: int) -> Crop:
    """Decode `picture` as the service would."""
    with picture.open() as file:
        return read_crop(file, size)
