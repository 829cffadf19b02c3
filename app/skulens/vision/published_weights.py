"""The published weights that we pin. The service's built-in encoders and the trainer's backbones both start here.

Stored embeddings name their model, so a name here means the same weights and preprocessing for ever. Anything that
moves the vectors needs a new name.
"""

from dataclasses import dataclass, replace

WEIGHTS = "model.safetensors"


@dataclass(frozen=True, kw_only=True)
class Published:
    """A pinned file of pretrained weights, and the preprocessing that they expect."""

    repository: str  # on the Hugging Face hub
    revision: str
    sha256: str  # of the file `WEIGHTS`
    input_size: int = 224
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)


PUBLISHED = {
    "siglip2-base": Published(
        repository="google/siglip2-base-patch16-224",
        revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        sha256="612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        mean=(0.5, 0.5, 0.5),
        std=(0.5, 0.5, 0.5),
    ),
    "dinov2-small": Published(
        repository="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "resnet50": Published(
        repository="timm/resnet50.a1_in1k",
        revision="767268603ca0cb0bfe326fa87277f19c419566ef",
        sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "resnet18": Published(
        repository="timm/resnet18.a1_in1k",
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
}
PUBLISHED["resnet18-mid"] = replace(PUBLISHED["resnet18"], input_size=128)
