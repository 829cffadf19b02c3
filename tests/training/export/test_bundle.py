import io

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from torchvision.transforms import v2

from skulens.core.settings import Settings
from skulens.registry.builtin_models import BUILT_IN
from skulens.vision import Encoder, read_crop
from skulens_training.export.bundle import ExportError, export_bundle
from skulens_worker.steps.bundles import export_built_in
from tests.support.pictures import crop

IMAGES = [crop(i) for i in range(5)]


def original(encoder):
    """The network and its normalisation as their publisher gives them, through none of our code."""
    if encoder.repository.startswith("timm/"):
        model = timm.create_model(f"hf-hub:{encoder.repository}@{encoder.revision}", pretrained=True, num_classes=0)
        return model.eval(), model.pretrained_cfg["mean"], model.pretrained_cfg["std"]
    model = transformers.AutoModel.from_pretrained(encoder.repository, revision=encoder.revision)
    processor = transformers.AutoImageProcessor.from_pretrained(encoder.repository, revision=encoder.revision)
    tower = getattr(model, "vision_model", model)
    return (lambda pixels: tower(pixel_values=pixels).pooler_output), processor.image_mean, processor.image_std


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[] if n == "resnet18" else pytest.mark.large) for n in BUILT_IN]
)
def test_the_served_encoder_agrees_with_its_torch_original(name):
    encoder = Encoder(export_built_in(name, Settings(), lambda *_: None))
    served = encoder.embed(read_crop(image, 224) for image in IMAGES)

    network, mean, std = original(BUILT_IN[name])
    steps = [v2.Resize((224, 224), v2.InterpolationMode.BICUBIC), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    prepare = v2.Compose([*steps, v2.Normalize(mean, std)])
    with torch.inference_mode():
        features = network(torch.stack([prepare(Image.open(io.BytesIO(image))) for image in IMAGES]))
    np.testing.assert_allclose(served, torch.nn.functional.normalize(features).numpy(), atol=1e-4)


def test_an_export_that_disagrees_leaves_no_bundle(tmp_path):
    class Fickle(torch.nn.Module):
        def forward(self, pixels):
            return pixels.mean((2, 3)) * (-1 if torch.compiler.is_exporting() else 1)

    with pytest.raises(ExportError, match="disagrees"):
        export_bundle(Fickle(), tmp_path, input_size=8, mean=[0] * 3, std=[1] * 3, origin={})
    assert not (tmp_path / "manifest.json").exists()
