"""An exported bundle as a backbone."""

from pathlib import Path

import torch
from torch import Tensor, nn

from skulens.recipes.errors import TrainingError
from skulens.vision.bundle import GRAPH, Bundle, BundleError
from skulens.vision.runtime import load_graph
from skulens_training.backbones.backbone import Backbone


class BundleBackbone(Backbone):
    """An exported model in the service's runtime. It can be evaluated, but not trained."""

    def __init__(self, folder: Path) -> None:
        try:
            bundle = Bundle.open(folder)
        except BundleError as error:
            raise TrainingError("unusable_weights", str(error)) from error
        self._graph = load_graph(folder / GRAPH, threads=0)
        super().__init__(nn.Identity(), image_size=bundle.input_size, mean=bundle.mean, std=bundle.std)

    def forward(self, pixels: Tensor) -> Tensor:
        return torch.tensor(self._graph.run(pixels.contiguous().cpu().numpy()), device=pixels.device)

    def stages(self) -> list[list[str]]:
        return []

    def save(self, folder: Path) -> None:
        raise TypeError("A bundle has no weights to save.")
