"""The pictures and points that a report shows. They are saved with the run, so a page needs no dataset."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np
from PIL import Image
from torch import Tensor

from skulens.vision.decoder import decoded
from skulens_training.embedding.data.folders import Picture

POINTS = 500  # of each set in the t-SNE
_THUMBNAIL = (160, 160)


class Example(TypedDict):
    """A picture as the report shows it."""

    sku: str
    file: str
    jpeg: str  # in Base64


class Pair(TypedDict):
    """A confused pair of SKUs, shown by one query and its nearest reference."""

    query: Example
    reference: Example
    count: int


class Evidence(TypedDict):
    """The content of `evidence.json`."""

    pairs: list[Pair]
    points: dict[str, list[list[float]]]  # by the name of their set


def make_example(picture: Picture) -> Example:
    """Return `picture` with a thumbnail."""
    jpeg = io.BytesIO()
    with picture.open() as file, decoded(file, min_side=max(_THUMBNAIL)) as image:
        image.thumbnail(_THUMBNAIL, Image.Resampling.BICUBIC)
        image.save(jpeg, "JPEG", quality=85)
    name = picture.path.name.encode(errors="replace").decode()
    return Example(sku=str(picture.sku), file=name, jpeg=base64.b64encode(jpeg.getvalue()).decode())


def sample(count: int) -> Sequence[int]:
    """Return up to `POINTS` of `count` indices, the same ones each time."""
    return sorted(np.random.default_rng(0).permutation(count)[:POINTS].tolist())


def joint_tsne(sets: Mapping[str, Tensor]) -> dict[str, list[list[float]]]:
    """Return each set's points in one t-SNE of a sample of all the sets' embeddings."""
    from sklearn.manifold import TSNE

    samples = [embeddings.numpy()[sample(len(embeddings))] for embeddings in sets.values()]
    vectors = np.concatenate(samples)
    tsne = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), init="random", max_iter=500, random_state=0)
    parts = np.split(tsne.fit_transform(vectors).astype(float).round(2), np.cumsum([len(s) for s in samples])[:-1])
    return {name: points.tolist() for name, points in zip(sets, parts, strict=True)}
