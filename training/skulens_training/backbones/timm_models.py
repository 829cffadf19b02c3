"""Backbones from timm. It is imported late: that takes seconds, which an audit should not have to wait."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from safetensors.torch import save_file

from skulens.recipes.encoders import TIMM_PREFIX
from skulens.recipes.errors import invalid_setting
from skulens.recipes.settings import require_one_of
from skulens.vision.published_weights import WEIGHTS
from skulens_training.backbones.backbone import Backbone
from skulens_training.backbones.weights import Weights, downloading


class TimmBackbone(Backbone):
    """A network from timm, whose tensors keep timm's names."""

    def stages(self) -> list[list[str]]:
        import timm

        matcher = self.network.group_matcher(coarse=False)  # type: ignore[operator]
        return list(timm.models.group_parameters(self.network, matcher).values())

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        save_file({name: value.contiguous() for name, value in self.network.state_dict().items()}, folder / WEIGHTS)

    def load(self, weights: Weights) -> Self:
        """Take `weights`, or raise `TrainingError` if they do not fit."""
        own = self.network.state_dict()
        given = weights.of_network(own)
        # A classifier or a head may be left over. Spare blocks mean a deeper network that begins like this one.
        stacks = {name.partition(".")[0] for name in own if name.split(".")[1:2] == ["0"]}
        weights.check(
            missing=[name for name in own if name not in given and not name.endswith("num_batches_tracked")],
            misshapen=[name for name in own if name in given and given[name].shape != own[name].shape],
            spare=[name for name in given if name not in own and name.partition(".")[0] in stacks],
        )
        self.network.load_state_dict({name: given[name] for name in own if name in given}, strict=False)
        return self


@dataclass(frozen=True)
class TimmArchitecture:
    """One of timm's architectures, under timm's name for it."""

    name: str

    @classmethod
    def named(cls, name: str, *, others: Iterable[str]) -> Self:
        """Return the architecture `name`. If timm has none, raise with the closest of its names and `others`."""
        import timm

        name = name.removeprefix(TIMM_PREFIX)
        require_one_of("encoder", name, [*others, *timm.list_models(), *timm.list_pretrained()])
        return cls(name)

    def build(self, image_size: int | None, *, pretrained: bool) -> TimmBackbone:
        """Return the backbone with its published weights, or with random ones."""
        import timm

        published = timm.get_pretrained_cfg(self.name)
        if pretrained and not (published and published.has_weights):
            detail = f"timm has no published weights for {self.name}. Set weights to random, or to a file."
            raise invalid_setting(detail)
        published = published or timm.models.PretrainedCfg()
        image_size = image_size or published.input_size[-1]
        options = {"img_size": image_size} if published.fixed_input_size else {}
        try:
            network = timm.create_model(self.name, num_classes=0, **options)
        except (AssertionError, ValueError) as error:
            raise invalid_setting(f"{self.name} cannot take an image_size of {image_size}: {error}") from error
        if pretrained:
            with downloading(self.name):
                network = timm.create_model(self.name, pretrained=True, num_classes=0, **options)
        return TimmBackbone(network, image_size=image_size, mean=published.mean, std=published.std)

    def load(self, image_size: int | None, weights: Weights) -> Backbone:
        """Return the backbone with `weights`, or raise `TrainingError` if they do not fit."""
        return self.build(image_size, pretrained=False).load(weights)
