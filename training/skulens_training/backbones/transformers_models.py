"""Backbones from the transformers library: DINOv2 and SigLIP 2."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from skulens.recipes.errors import invalid_setting
from skulens.vision.published_weights import Published
from skulens_training.backbones.backbone import Backbone
from skulens_training.backbones.weights import Weights


class _TransformersBackbone(Backbone):
    network: Any

    def forward(self, pixels: Tensor) -> Tensor:
        config = self.network.config
        resized = config.model_type.startswith("siglip") and self.image_size != config.image_size  # DINOv2 always is
        features: Tensor = self.network(pixels, **{"interpolate_pos_encoding": True} if resized else {}).pooler_output
        return features

    def stages(self) -> list[list[str]]:
        names = (name for name, _ in self.network.named_parameters())
        return [list(stage) for _, stage in groupby(names, lambda name: re.findall(r"^encoder\.\w+\.\d+", name))]

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)


@dataclass(frozen=True)
class TransformersArchitecture:
    """A model class of transformers, with its configuration and its published weights."""

    class_name: str
    published: Published
    config: Mapping[str, int]  # where it differs from the class's defaults

    def build(self, image_size: int | None, *, pretrained: bool) -> Backbone:
        """Return the backbone with random weights."""
        assert not pretrained, "its published weights are pinned, and come through `load`"
        network_class, config = self._class_and_config()
        return self._backbone(network_class(config), image_size)

    def load(self, image_size: int | None, weights: Weights) -> Backbone:
        """Return the backbone with `weights`, or raise `TrainingError` if they do not fit."""
        network_class, config = self._class_and_config()
        with torch.device("meta"):
            names = network_class(config).state_dict()
        # The library renames weights from one release to the next, and only its own loader knows how.
        network, found = network_class.from_pretrained(
            None,
            config=config,
            state_dict=weights.of_network(names),
            dtype=torch.float32,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
        weights.check(missing=found["missing_keys"], misshapen=[name for name, *_ in found["mismatched_keys"]])
        return self._backbone(network, image_size)

    def _class_and_config(self) -> tuple[Any, Any]:
        import transformers  # it takes seconds, which a ResNet need not wait for

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        network_class = getattr(transformers, self.class_name)
        return network_class, network_class.config_class(**self.config)

    def _backbone(self, network: Any, image_size: int | None) -> Backbone:
        image_size = image_size or self.published.input_size
        patch = network.config.patch_size
        if image_size % patch:
            nearest = round(image_size / patch) * patch
            raise invalid_setting(
                f"This encoder reads patches of {patch} pixels, so it would miss the edge of an image_size of "
                f"{image_size}. Use a multiple, such as {nearest}."
            )
        for name, parameter in network.named_parameters():
            if name.endswith("mask_token"):  # never used here, and distributed training would wait for its gradient
                parameter.requires_grad_(False)
        return _TransformersBackbone(network, image_size=image_size, mean=self.published.mean, std=self.published.std)
