"""An encoder's features of a set of pictures, in float32 and with no augmentation, as the service computes them."""

import time
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skulens.matching.references import Flags
from skulens.recipes.errors import TrainingError
from skulens.vision.crops import looks_like_packshot
from skulens_training.backbones import Backbone
from skulens_training.embedding.augmentation import normalise, to_unit
from skulens_training.embedding.data.crops import Crops
from skulens_training.engine.progress import Progress

_BATCH_SIZES = {"cpu": 32, "cuda": 256}


class EmbeddingNetwork(nn.Module):
    """The torch encoder that is evaluated and exported: a backbone, and optionally a projection."""

    def __init__(self, backbone: Backbone, projection: nn.Module | None = None) -> None:
        super().__init__()
        self.backbone = backbone
        self.projection = nn.Identity() if projection is None else projection

    def forward(self, pixels: Tensor) -> Tensor:
        """Return the embeddings of normalised pixels. They are not yet unit vectors."""
        embeddings: Tensor = self.projection(self.backbone(pixels))
        return embeddings


class EvaluationData(NamedTuple):
    """The pictures of an evaluation, and the device that it runs on."""

    references: Crops
    queries: Crops
    device: torch.device


class Features(NamedTuple):
    """What an encoder computed for a set of pictures."""

    pooled: Tensor  # the backbone's
    embeddings: Tensor  # the encoder's, as unit vectors
    seconds: list[float]  # for each batch, the network's time for one picture
    packshot: Flags  # whether each looks like a packshot


@torch.no_grad()
def extract(encoder: EmbeddingNetwork, crops: Crops, device: torch.device, progress: Progress) -> Features:
    """Return the features of all of `crops`. Raises `TrainingError` if a picture is lost or an embedding is NaN."""
    backbone, size = encoder.backbone, _BATCH_SIZES[device.type]
    encoder.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    batch_indices = np.split(np.arange(len(crops.pictures)), range(size, len(crops.pictures), size))
    pooled, embeddings, seconds, packshot = [], [], [], []
    for i, batch in enumerate(crops.batches(batch_indices, device)):
        progress("Embedding", i / len(batch_indices))
        if not np.array_equal(batch.indices, batch_indices[i]):
            lost = min(crops.lost.values())
            raise TrainingError("dataset_changed", f"Put this picture back, and repeat the command: {lost}")
        start = time.perf_counter()
        features = backbone(normalise(to_unit(batch.pixels), backbone.mean, backbone.std))
        embeddings.append(F.normalize(encoder.projection(features), dim=1).cpu())
        seconds.append((time.perf_counter() - start) / len(features))
        pooled.append(features.cpu())
        packshot += [looks_like_packshot(crop) for crop in batch.pixels.cpu().numpy()]
    if not all(chunk.isfinite().all() for chunk in embeddings):
        raise TrainingError("not_finite", "The encoder gives embeddings that are NaN or infinite. Check its weights.")
    return Features(torch.cat(pooled), torch.cat(embeddings), seconds, np.array(packshot))
