"""Augmentation of a whole batch on its device, with a separate draw for each picture.

A view costs one resampling for all the geometry and one matrix product for all the colour.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

_LUMA = torch.tensor([0.299, 0.587, 0.114])
_RGB_TO_YIQ = torch.stack([_LUMA, torch.tensor([0.596, -0.274, -0.322]), torch.tensor([0.211, -0.523, 0.312])])


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The strength of each augmentation. `flip`, `jitter`, `greyscale`, `blur` and `cutout` are probabilities."""

    min_area: float = 1.0
    stretch: float = 1.0  # the most that a crop's width and height differ by, as a ratio
    degrees: float = 0.0
    flip: float = 0.0
    jitter: float = 0.0
    brightness: float = 0.0
    contrast: float = 0.0
    saturation: float = 0.0
    hue: float = 0.0  # in turns
    greyscale: float = 0.0
    blur: float = 0.0
    cutout: float = 0.0


POLICIES = {
    # Colour and the direction of text tell flavours apart, so this one changes no hue and mirrors nothing.
    "retail": Policy(
        min_area=0.5, stretch=4 / 3, degrees=5, jitter=0.8, brightness=0.3, contrast=0.3, saturation=0.2, blur=0.3
    ),
    "study-a": Policy(
        min_area=0.08,
        stretch=4 / 3,
        flip=0.5,
        jitter=0.8,
        brightness=0.8,
        contrast=0.8,
        saturation=0.8,
        hue=0.2,
        greyscale=0.2,
        blur=0.5,
        cutout=0.25,
    ),
    "study-b": Policy(min_area=0.2, stretch=4 / 3, flip=0.5),
}


def to_unit(pixels: Tensor) -> Tensor:
    """Convert uint8 (pictures, size, size, 3) to floats from 0 to 1, of shape (pictures, 3, size, size)."""
    return pixels.permute(0, 3, 1, 2) / 255


def normalise(images: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    """Return `images` normalised as a bundle's manifest prescribes, in channels-last layout."""
    mean_, std_ = torch.tensor([mean, std]).to(images.device, non_blocking=True)[:, :, None, None]
    return images.sub(mean_).div_(std_).contiguous(memory_format=torch.channels_last)


def augment(images: Tensor, policy: Policy) -> Tensor:
    """Return one view of each of `images`, which are as `to_unit` gives them. Draws use torch's CPU generator."""
    images = _crop(images, policy)
    if policy.jitter or policy.greyscale:
        images = _recolour(images, policy)
    if policy.blur:
        _blur(images, policy.blur)
    if policy.cutout:
        _cut_out(images, policy.cutout)
    return images


def _uniform(count: int, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(count)


def _to_device(draws: Tensor, images: Tensor) -> Tensor:
    return draws.to(images.device, non_blocking=True)


def _crop(images: Tensor, policy: Policy) -> Tensor:
    """Return a random resized crop of each image, flipped and rotated in the same resampling."""
    n = len(images)
    area, ratio = _uniform(n, policy.min_area, 1), policy.stretch ** _uniform(n, -1, 1)
    width, height = (area * ratio).sqrt().clamp(max=1), (area / ratio).sqrt().clamp(max=1)
    x, y = (1 - width) * _uniform(n, -1, 1), (1 - height) * _uniform(n, -1, 1)
    width = torch.where(torch.rand(n) < policy.flip, -width, width)
    angle = torch.deg2rad(_uniform(n, -policy.degrees, policy.degrees))
    cos, sin = angle.cos(), angle.sin()
    affine = torch.stack([width * cos, -height * sin, x, width * sin, height * cos, y], dim=1).view(n, 2, 3)
    grid = F.affine_grid(_to_device(affine, images), list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _recolour(images: Tensor, policy: Policy) -> Tensor:
    """Return the images with colour jitter and greyscale applied as one linear map.

    In YIQ, saturation scales the two colour axes, hue rotates them, and greyscale drops them.
    """
    n = len(images)
    jittered = torch.rand(n) < policy.jitter
    brightness, contrast, saturation = (
        1 + jittered * _uniform(n, -strength, strength)
        for strength in (policy.brightness, policy.contrast, policy.saturation)
    )
    saturation = saturation * (torch.rand(n) >= policy.greyscale)
    angle = 2 * math.pi * jittered * _uniform(n, -policy.hue, policy.hue)
    cos, sin, zero = saturation * angle.cos(), saturation * angle.sin(), torch.zeros(n)
    in_yiq = torch.stack([zero + 1, zero, zero, zero, cos, -sin, zero, sin, cos], dim=1).view(n, 3, 3)
    matrix = (brightness * contrast)[:, None, None] * (_RGB_TO_YIQ.inverse() @ in_yiq @ _RGB_TO_YIQ)
    grey = images.mean(dim=(2, 3)) @ _to_device(_LUMA, images)
    offset = _to_device(brightness * (1 - contrast), images) * grey
    return (
        torch.baddbmm(offset[:, None, None], _to_device(matrix, images), images.flatten(2)).view_as(images).clamp_(0, 1)
    )


def _blur(images: Tensor, probability: float) -> None:
    """Blur some of the images in place."""
    size = images.shape[-1]
    chosen = torch.nonzero(torch.rand(len(images)) < probability).flatten()
    sigma = _to_device(_uniform(len(chosen), 0.1, 2.0) * size / 224, images)[:, None, None, None]
    places = torch.arange(size, device=images.device)
    distance = (places[:, None] - places) / sigma
    # A Gaussian as a matrix, with its tails cut: subnormal numbers would slow a CPU's product to a crawl.
    kernel = (-0.5 * distance.square()).masked_fill_(distance.abs() > 4, -math.inf).softmax(dim=-1)
    chosen = _to_device(chosen, images)
    images[chosen] = kernel @ images[chosen] @ kernel.mT


def _cut_out(images: Tensor, probability: float) -> None:
    """Paint a grey square on some of the images, in place."""
    n, size = len(images), images.shape[-1]
    half_side = _uniform(n, 0.075, 0.25) * (torch.rand(n) < probability)
    inside = (torch.linspace(0, 1, size) - torch.rand(2, n, 1)).abs() < half_side[:, None]
    rows, columns = _to_device(inside, images)
    images.masked_fill_(rows[:, None, :, None] & columns[:, None, None, :], 0.5)
