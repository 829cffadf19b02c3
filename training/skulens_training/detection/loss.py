"""What each cell should predict, and the loss.

Every cell near a box's centre regresses that box, weighted by a Gaussian, as in TTFNet (Liu et al., 2020), which learns
in far fewer steps than one cell a box does. The score is trained towards the predicted box's IoU with the quality focal
loss (Li et al., 2020), so that it ranks boxes by how well they fit.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from skulens.vision.boxes import Boxes, areas, clip, to_corners
from skulens.vision.detector import STRIDE

_SPREAD = 0.2  # the Gaussian's deviation, as a share of the box's side
_MIN_CENTREDNESS = 0.1
_MIN_SHOWN, _WHOLE = (
    0.3,
    0.85,
)  # shares of a box inside the view: below one it is no product, from the other a whole one
_BOX_WEIGHT = 2.0


def cell_targets(boxes: Boxes, crowds: Boxes, side: int) -> NDArray[np.float32]:
    """Return the targets of a square view, of shape (7, side / STRIDE, side / STRIDE). Boxes may reach beyond it.

    The channels are the four distances to the edges of the cell's box; the score that a perfect box would earn; the
    weight of its regression, which sums to 1 over a box's cells; and whether the score counts, which in a crowd it does
    not.
    """
    centres = (np.arange(side // STRIDE, dtype=np.float32) + 0.5) * STRIDE
    x, y = centres[None, None, :], centres[None, :, None]
    targets = np.zeros((7, len(centres), len(centres)), np.float32)
    left, top, right, bottom = to_corners(crowds).T[:, :, None, None]
    targets[6] = ~((x > left) & (x < right) & (y > top) & (y < bottom)).any(axis=0)
    inside = clip(boxes, (side, side))
    shown = areas(inside) / np.maximum(areas(boxes), 1e-6)
    inside, shown = inside[shown >= _MIN_SHOWN], shown[shown >= _MIN_SHOWN]
    if not len(inside):
        return targets

    left, top, width, height = inside.T[:, :, None, None]
    across = (x - left - width / 2) / np.maximum(_SPREAD * width, STRIDE / 2)
    down = (y - top - height / 2) / np.maximum(_SPREAD * height, STRIDE / 2)
    gaussians = np.exp(-(across**2 + down**2) / 2)
    gaussians /= gaussians.max(axis=(1, 2), keepdims=True)
    owner, centredness = gaussians.argmax(axis=0), gaussians.max(axis=0)
    centredness[centredness < _MIN_CENTREDNESS] = 0
    left, top, right, bottom = to_corners(inside).T[:, owner]
    targets[:4] = x[0] - left, y[0] - top, right - x[0], bottom - y[0]
    targets[4] = centredness * np.minimum(shown / _WHOLE, 1)[owner]
    targets[5] = centredness / np.maximum(np.bincount(owner.ravel(), centredness.ravel()), 1e-6)[owner]
    targets[6] = np.maximum(targets[6], centredness > 0)
    return targets


def generalised_iou(predicted: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Return the IoU and the GIoU of boxes given as (batch, 4, ...) distances from a shared point."""

    def area(distances: Tensor) -> Tensor:
        return (distances[:, :2] + distances[:, 2:]).clamp(min=0).prod(dim=1)

    shared, hull = area(torch.minimum(predicted, wanted)), area(torch.maximum(predicted, wanted)) + 1e-6
    union = area(predicted) + area(wanted) - shared + 1e-6
    return shared / union, shared / union - (hull - union) / hull


def detection_loss(logits: Tensor, distances: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return each view's summed loss and its number of boxes, both of shape (batch,)."""
    wanted, ceiling, weight, counts = targets[:, :4], targets[:, 4], targets[:, 5], targets[:, 6]
    iou, giou = generalised_iou(distances, wanted)
    logits, quality = logits[:, 0], ceiling * iou.detach()
    focal = F.binary_cross_entropy_with_logits(logits, quality, reduction="none") * (logits.sigmoid() - quality) ** 2
    losses = focal * counts + _BOX_WEIGHT * weight * (1 - giou)
    return losses.sum(dim=(1, 2)), weight.sum(dim=(1, 2))
