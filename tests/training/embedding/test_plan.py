import pytest
import torch

from skulens.recipes.methods import METHOD_SPECS
from skulens.recipes.presets import PRESETS
from skulens.recipes.settings import validate_settings
from skulens_training import train
from skulens_training.embedding.defaults import resolve
from skulens_training.embedding.methods import METHODS
from skulens_training.embedding.plan import Planner
from skulens_training.engine.progress import silent
from tests.support.training import CPU, QUICK, TINY, refused, teacher_for, write


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"epoch": 3}, "Did you mean epochs"),
        ({"method": "SimCLR2"}, "Choose from simclr, moco"),
        ({"preset": "large"}, "Choose from simclr-large"),
        ({"epochs": "many"}, "epochs must be a whole number"),
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"epochs": True}, "epochs must be a whole number"),
        ({"temperature": 0}, "temperature must be from 0.001 to 10"),
        ({"learning_rate": "nan"}, "learning_rate must be from"),
        ({"protocols": "retrieval,knn"}, "cannot be 'knn'"),
        ({"protocols": []}, "must not be empty"),
        ({"queue_size": 64}, "supcon has no use for queue_size. It is a setting of moco"),
        ({"method": "byol", "predictor_layers": 4}, "from 2 to 3"),
        ({"method": "moco", "batch_size": 3}, "moco needs 4 or more"),
        ({"method": "cs-scl", "projection_size": 128}, "room for the style field"),
        ({"method": "cs-scl-overlap", "overlap": 192}, "less than common_size"),
        ({"pictures_per_sku": 8}, "no room for two SKUs"),
        ({"train_blocks": 5}, "this encoder has 4"),
        ({"min_images": 9, "max_images": 8}, "is above max_images"),
        ({"encoder": "vgg11", "image_size": 16}, "cannot take an image_size of 16"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_before_anything_is_written(data, tmp_path, settings, cause):
    with refused("invalid_setting", cause):
        train(data, tmp_path / "run", **QUICK | settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_missing_gpu_is_named(data, tmp_path):
    with refused("invalid_setting", "finds no GPU"):
        train(data, tmp_path, device="cuda")


@pytest.mark.parametrize(
    ("skus", "views", "settings", "code", "cause"),
    [
        ([""], 9, {}, "no_labels", "Without labels, use simclr, moco, byol"),
        ("a", 9, {"method": "cross-entropy"}, "too_few_skus", "has only one"),
        ([""], 1, {"method": "simclr"}, "too_few_images", "needs 2 different pictures"),
        ([""], 3, {"method": "moco"}, "too_few_images", "needs 4 different pictures"),
        ("abc", 1, {"views": 1}, "too_few_images", "has no pair"),
        ("abc", 2, {"protocols": "retrieval"}, "no_queries", "has no test pictures"),
    ],
)
def test_too_little_data_is_refused(tmp_path, skus, views, settings, code, cause):
    with refused(code, cause):
        train(write(tmp_path / "data", skus, range(views)), tmp_path / "run", **QUICK | settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("preset", "published"),
    [
        ("simclr-large", (256, 0.01, "adam", 0.07, None, None, 150, 50)),
        ("simclr-small", (256, 0.0015, "adam", 0.07, None, None, 1000, 250)),
        ("moco-large", (128, 0.001, "sgd", 0.07, 0.999, 16384, 150, 50)),
        ("moco-small", (64, 0.0015, "sgd", 0.07, 0.999, 4096, 1000, 250)),
        ("byol-large", (256, 0.01, "sgd", None, 0.996, None, 150, 50)),
        ("byol-small", (256, 0.1, "sgd", None, 0.996, None, 1000, 250)),
    ],
)
def test_study_as_presets(preset, published):
    s = resolve({"preset": preset}, CPU)
    assert (s.method, s.encoder, s.weight_decay) == (preset.split("-")[0], "resnet50", 1e-4)
    ours = s.batch_size, s.learning_rate, s.optimizer, s.temperature, s.ema_momentum, s.queue_size, s.epochs
    assert (*ours, s.probe_epochs) == published


@pytest.mark.parametrize("method", METHODS)
def test_study_bs_preset_suits_every_method_and_gives_way_to_what_is_given(data, method, tmp_path):
    plan = Planner(data, CPU, silent).plan(
        TINY | {"preset": "study-b", "method": method} | teacher_for(method, tmp_path)
    )
    assert (plan.settings.image_size, plan.settings.learning_rate, plan.settings.head_rate) == (32, 0.01, 0.01)
    assert plan.method.head.state_dict().popitem()[1].shape == (
        {"cross-entropy": 4, "distillation": 24}.get(method, 256),
    )


def test_our_defaults_give_way_to_a_small_set_or_batch_and_a_presets_do_not(data):
    planner = Planner(data, CPU, silent)
    assert planner.plan(TINY | {"batch_size": 4}).settings.pictures_per_sku == 2
    queues = [planner.plan(TINY | {"method": "moco", "preset": name}) for name in ("study-b", "moco-small")]
    assert [plan.settings.queue_size for plan in queues] == [12, 4096]


def test_presets_and_defaults_are_within_the_bounds():
    for settings in [*PRESETS.values(), *(method.defaults for method in METHOD_SPECS.values())]:
        assert validate_settings(settings) == settings


def test_pretrained_transformers_get_a_gentler_rate(data, tmp_path):
    planner = Planner(data, CPU, silent)
    fresh = planner.plan(TINY | {"encoder": "test_vit"})
    fresh.method.backbone.save(tmp_path)
    loaded = planner.plan(TINY | {"encoder": "test_vit", "weights": str(tmp_path)})
    assert loaded.settings.learning_rate < fresh.settings.learning_rate / 10
