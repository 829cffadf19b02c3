"""The built-in encoders.

Stored embeddings name their model, so a name here means the same weights and preprocessing for ever. Anything that
moves the vectors needs a new name. The rules come from `benchmarks/fit_rule.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from skulens.matching.rule import Rule
from skulens.vision.bundle import FORMAT


@dataclass(frozen=True, kw_only=True)
class BuiltIn:
    name: str
    repository: str  # on the Hugging Face hub
    revision: str
    files: Mapping[str, str]  # each with its SHA-256
    library: str  # this and `architecture` are for `skulens_training.backbones`
    architecture: str
    rule: Rule
    input_size: int = 224
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)

    def bundle_folder(self, cache_dir: Path) -> Path:
        return cache_dir / "encoders" / f"{self.name}-{self.revision[:12]}-v{FORMAT}"


_ENCODERS = [
    BuiltIn(
        name="siglip2-base",
        repository="google/siglip2-base-patch16-224",
        revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        files={
            "config.json": "fe8b5fe6d5734360678fd71c11c21e1ea3364bd8598d34295d9206335973ffd7",
            "model.safetensors": "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        },
        library="transformers",
        architecture="SiglipVisionModel",
        mean=(0.5, 0.5, 0.5),
        std=(0.5, 0.5, 0.5),
        rule=Rule(sharpness=6.0, floor=0.74),
    ),
    BuiltIn(
        name="dinov2-small",
        repository="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        files={
            "config.json": "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
            "model.safetensors": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        },
        library="transformers",
        architecture="Dinov2Model",
        rule=Rule(sharpness=5.0, floor=0.55),
    ),
    BuiltIn(
        name="resnet50",
        repository="timm/resnet50.a1_in1k",
        revision="767268603ca0cb0bfe326fa87277f19c419566ef",
        files={"model.safetensors": "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"},
        library="timm",
        architecture="resnet50.a1_in1k",
        rule=Rule(sharpness=5.0, floor=0.68),
    ),
    BuiltIn(
        name="resnet18",
        repository="timm/resnet18.a1_in1k",
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        files={"model.safetensors": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
        library="timm",
        architecture="resnet18.a1_in1k",
        rule=Rule(sharpness=5.0, floor=0.78),
    ),
]

BUILT_IN = {encoder.name: encoder for encoder in _ENCODERS}
DEFAULT = "siglip2-base"
