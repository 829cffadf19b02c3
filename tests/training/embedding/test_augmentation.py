import colorsys

import numpy as np
import pytest
import torch

from skulens.vision import Bundle
from skulens.vision.bundle import graph_input
from skulens_training.embedding.augmentation import POLICIES, Policy, augment, normalise, to_unit
from skulens_training.engine.seeds import seeded

NOISE = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
ORANGE = torch.tensor([0.55, 0.42, 0.3])[None, :, None, None].expand(1, 3, 32, 32)
RAMP = torch.linspace(0.2, 0.6, 32).expand(1, 3, 32, 32)


def views(image, policy, count=200):
    with seeded(0):
        return augment(image.repeat(count, 1, 1, 1), policy)


def share(flags):
    return flags.float().mean().item()


def hues(images):
    return np.array([colorsys.rgb_to_hsv(*colour)[0] for colour in images.mean((2, 3)).tolist()])


def test_with_no_augmentation_training_sees_what_the_service_does():
    crops = np.random.default_rng(0).integers(0, 256, (2, 16, 16, 3), np.uint8)
    bundle = Bundle(
        folder="", input_size=16, mean=(0.1, 0.2, 0.3), std=(0.5, 0.6, 0.7), dimension=1, origin={}, sha256=""
    )
    seen = normalise(augment(to_unit(torch.from_numpy(crops)), Policy()), bundle.mean, bundle.std)
    np.testing.assert_allclose(seen, graph_input(bundle, list(crops)), atol=1e-5)
    assert seen.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("name", POLICIES)
def test_each_picture_gets_a_draw_of_its_own(name):
    drawn = views(NOISE, POLICIES[name], 50)
    assert len(drawn.unique(dim=0)) == 50
    assert 0 <= drawn.min() < drawn.max() <= 1 + 1e-6
    torch.testing.assert_close(drawn, views(NOISE, POLICIES[name], 50))


def test_the_retail_recipe_keeps_hue_and_the_direction_of_text():
    np.testing.assert_allclose(hues(views(ORANGE, POLICIES["retail"])), hues(ORANGE)[0], atol=0.002)
    ramps = views(RAMP, POLICIES["retail"])
    assert (ramps[..., 0].mean((1, 2)) < ramps[..., -1].mean((1, 2))).all()


def test_crops_span_the_areas_asked_for():
    ramps = views(RAMP, Policy(min_area=0.25))[:, 0, 0]
    widths = (ramps[:, -1] - ramps[:, 0]) / 0.4
    assert (widths.min().item(), widths.max().item()) == pytest.approx((0.5, 1), abs=0.03)


def test_brightness_scales_and_contrast_turns_about_the_mean():
    factors = views(RAMP, Policy(jitter=1, brightness=0.5)) / RAMP
    assert (factors.min().item(), factors.max().item()) == pytest.approx((0.5, 1.5), abs=0.02)
    stretched = views(RAMP, Policy(jitter=1, contrast=0.5))
    np.testing.assert_allclose(stretched.mean((1, 2, 3)), 0.4, atol=1e-5)
    assert stretched.std((1, 2, 3)).max() / RAMP.std() == pytest.approx(1.5, abs=0.02)


def test_hue_turns_by_about_the_angle_asked_for():
    turns = (hues(views(ORANGE, Policy(jitter=1, hue=0.2))) - hues(ORANGE) + 0.5) % 1 - 0.5
    assert (turns.min(), turns.max()) == pytest.approx((-0.2, 0.2), abs=0.07)


@pytest.mark.parametrize(
    ("step", "image", "happened"),
    [
        ("flip", RAMP, lambda drawn: drawn[:, 0, 0, 0] > 0.5),
        ("greyscale", ORANGE, lambda drawn: drawn[:, :, 0, 0].std(1) < 1e-5),
        ("cutout", ORANGE, lambda drawn: (drawn == 0.5).flatten(1).any(1)),
    ],
)
def test_a_step_happens_as_often_as_asked(step, image, happened):
    assert share(happened(views(image, Policy(**{step: 0.3})))) == pytest.approx(0.3, abs=0.08)


def test_blur_smooths_some_pictures_and_keeps_their_mean():
    noise = NOISE.repeat(1, 1, 7, 7)
    drawn = views(noise, Policy(blur=0.5), 60)
    assert 0.25 < share(drawn.std((1, 2, 3)) < 0.9 * noise.std()) < 0.6
    np.testing.assert_allclose(drawn.mean((1, 2, 3)), noise.mean(), atol=1e-3)
