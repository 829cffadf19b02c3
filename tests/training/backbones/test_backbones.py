import re

import pytest
import torch

from skulens_training.backbones import ARCHITECTURES, build_backbone
from tests.support.training import refused

WIDTH_AND_LAST_BLOCK = {
    "resnet18": (512, "layer4.1."),
    "resnet18-mid": (768, "layer3.1."),
    "resnet50": (2048, "layer4.2."),
    "resnet152": (2048, "layer4.2."),
    "convnext-tiny": (768, "stages.3.blocks.2."),
    "tinyvit-5m": (320, "stages.3.blocks.1."),
    "tinyvit-21m": (576, "stages.3.blocks.1."),
    "dinov2-small": (384, "encoder.layer.11."),
    "siglip2-base": (768, "encoder.layers.11."),
    "test_vit": (64, "blocks.5."),
}


@pytest.mark.parametrize("name", [*ARCHITECTURES, "test_vit"])
def test_a_backbone_trains_its_last_block_alone_and_opens_what_it_saved(name, tmp_path):
    size, (width, last_block) = 56 if name == "dinov2-small" else 64, WIDTH_AND_LAST_BLOCK[name]
    backbone, pixels = build_backbone(name, weights="random", image_size=size), torch.randn(2, 3, size, size)
    backbone.freeze_all_but(1)
    features = backbone.train()(pixels)
    features.square().sum().backward()
    assert features.shape == (2, backbone.width) == (2, width)
    trained = [key for key, weight in backbone.network.named_parameters() if weight.grad is not None]
    assert trained[0].startswith(last_block)
    assert [key for key in trained if re.search(r"\.\d+\.", key) and not key.startswith(last_block)] == []

    backbone.save(tmp_path)
    with torch.no_grad():
        torch.testing.assert_close(
            build_backbone(name, weights=tmp_path, image_size=size)(pixels), backbone.eval()(pixels)
        )


def test_a_frozen_batch_norm_keeps_its_statistics():
    backbone = build_backbone("resnet18", weights="random", image_size=32)
    backbone.freeze_all_but(2)
    backbone.train()(torch.randn(4, 3, 32, 32))
    network = backbone.network
    assert (network.layer3[1].bn2.num_batches_tracked, network.layer4[0].bn1.num_batches_tracked) == (0, 1)


def test_an_unknown_name_gets_a_suggestion():
    with refused("invalid_setting", "Did you mean resnet18"):
        build_backbone("ResNet-18", weights="random")


def test_a_size_that_patches_do_not_fill_is_refused():
    with refused("invalid_setting", "such as 126"):
        build_backbone("dinov2-small", weights="random", image_size=128)
