"""A model on the held-out pictures: its bundle in the service's runtime, with a matcher fitted to the rest."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skulens.matching.references import Flags, Floats, References
from skulens.vision import Encoder, read_crop
from skulens.vision.crops import Crop, looks_like_packshot
from skulens_training.embedding.data.folders import Picture
from skulens_training.embedding.data.sampling import numbered
from skulens_training.embedding.evaluation.exam import Exam
from skulens_training.embedding.evaluation.figures import Figures, figures_of
from skulens_training.embedding.evaluation.retrieval import as_references, look_up
from skulens_training.engine.progress import Progress

Vectors = Mapping[str, Floats]  # by a picture's SHA-256

_TIMED_SECONDS = 2.0
_TIMED_AT_A_TIME = 8


@dataclass(frozen=True, kw_only=True)
class Marks:
    figures: Figures
    right: Flags  # for each query
    crops_per_second: float


class Marker:
    def __init__(self, exam: Exam, pictures: Sequence[Picture]) -> None:
        self.exam = exam
        self._studio = {picture.sha256: looks_like_packshot(read(picture, 224)) for picture in pictures}

    def references(self, pictures: Sequence[Picture], vectors: Vectors) -> References:
        keys = [picture.sha256 for picture in pictures]
        studio = np.array([self._studio[key] for key in keys])
        return as_references(pictures, numbered(pictures), np.stack([vectors[key] for key in keys]), studio)

    def mark(self, vectors: Vectors, crops_per_second: float) -> Marks:
        references, queries = self.exam.references, self.exam.queries
        truth = numbered([*references, *queries])[len(references) :]
        ranked = look_up(self.references(references, vectors), np.stack([vectors[query.sha256] for query in queries]))
        return Marks(figures=figures_of(ranked, truth), right=ranked[:, 0] == truth, crops_per_second=crops_per_second)


def embed(encoder: Encoder, pictures: Sequence[Picture], known: Vectors, progress: Progress) -> Vectors:
    missing = [picture for picture in pictures if picture.sha256 not in known]

    def crops() -> Iterator[Crop]:
        for i, picture in enumerate(missing):
            progress("Embedding", i / len(missing))
            yield read(picture, encoder.bundle.input_size)

    return {
        **known,
        **{picture.sha256: vector for picture, vector in zip(missing, encoder.embed(crops()), strict=True)},
    }


def speed_of(encoder: Encoder, picture: Picture) -> float:
    """Crops a second, at its best over a short while: the machine may have other work."""
    crops, seconds = [read(picture, encoder.bundle.input_size)] * _TIMED_AT_A_TIME, list[float]()
    while len(seconds) < 2 or (sum(seconds) < _TIMED_SECONDS and len(seconds) < 20):
        start = time.perf_counter()
        encoder.embed(crops)
        seconds.append(time.perf_counter() - start)
    return len(crops) / min(seconds)


def read(picture: Picture, size: int) -> Crop:
    return read_crop(picture.path.read_bytes(), size)
