import numpy as np
import pytest
import torch

from skulens_training.embedding.evaluation.linear_probe import probe
from skulens_training.engine.progress import silent


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_probe_finds_a_direction_that_the_nearest_neighbour_misses_at_any_scale(scale):
    labels = np.arange(600) % 2
    features = torch.randn(600, 40, generator=torch.Generator().manual_seed(0))
    features[:, 0] = torch.from_numpy(labels) + 0.1 * features[:, 0]
    features[:, 1] = 0
    known, asked = scale * features[:400], scale * features[400:]
    assert (labels[torch.cdist(asked, known).argmin(1)] == labels[400:]).mean() < 0.8
    ranked = probe(known, labels[:400], asked, epochs=100, seed=0, progress=silent)
    assert (ranked[:, 0] == labels[400:]).mean() > 0.9
