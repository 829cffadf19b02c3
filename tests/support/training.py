"""Small datasets and networks for the trainer's tests."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from skulens_training import TrainingError
from skulens_training.embedding.defaults import for_backbone, resolve
from skulens_training.embedding.methods import METHODS
from skulens_training.embedding.plan import starting_backbone
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.seeds import seeded
from tests.support.embeddings import plain
from tests.support.jobs import bundle_in, linear_bundle
from tests.support.squares import picture

# timm's smallest ResNet, which has batch norm.
TINY = {"encoder": "test_resnet", "weights": "random", "image_size": 32, "device": "cpu", "precision": "float32"}
QUICK = TINY | {"epochs": 2, "batch_size": 8, "export": False}
CPU = Cluster(torch.device("cpu"))


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def write(folder, skus="abcd", views=range(6)):
    """Write a picture for each SKU and view, and return `folder`. A SKU of "" leaves loose pictures."""
    for sku in skus:
        for view in views:
            save(picture(sku, view), folder / sku / f"{view}.png")
    return folder


def write_split(folder, skus="abcd"):
    """Write a dataset with six pictures of each SKU in `train` and four in `test`."""
    write(folder / "train", skus, range(6))
    write(folder / "test", skus, range(6, 10))
    return folder


def method(name, skus=3, **given):
    """Return the named method on the tiny backbone, in training mode."""
    settings = resolve(TINY | {"method": name} | given, CPU)
    with seeded(0):
        backbone = starting_backbone(settings)
        made = METHODS[name](backbone, for_backbone(settings, backbone), skus).train()
        if name == "distillation":
            made.learn_from(plain(np.random.default_rng(0).normal(size=(8, 16)), np.arange(8) % skus))
        return made


def teacher_for(name, folder):
    """Return the setting that gives distillation a quick teacher, and nothing for any other method."""
    if name != "distillation":
        return {}
    (folder / "teacher").mkdir()
    return {"teacher": bundle_in(folder / "teacher", linear_bundle()).folder}


def weights_of(run):
    return load_file(run / "backbone" / "model.safetensors") | load_file(run / "head.safetensors")


@contextmanager
def refused(code, match):
    """Expect a `TrainingError` with this code and message."""
    with pytest.raises(TrainingError, match=match) as caught:
        yield
    assert caught.value.code == code
