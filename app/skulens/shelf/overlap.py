"""The overlap between photos of one shelf: which homography joins two of them, and which boxes are one product.

Rows of one pack look alike, so keypoints also support homographies that are a facing or two off. Each candidate is
therefore checked against the products. Under the right one, each box in the overlap meets a box that looks like it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # it loads `optimize` on first use

from skulens.shelf.planes import Size, areas, centres, clip_boxes, invert, map_boxes, margins, shared_areas
from skulens.shelf.rectangles import Floats, Indices

_MIN_IOU = 0.4  # of two views of one product
_PADDING = 0.1  # of a box's side. It is added before boxes are compared, or two slivers would seldom meet
_WHOLE = 0.04  # a box that is nearer than this to the photo's edge, in its own size, may be cut off
_UNLIKE, _ALIKE = 0.75, 0.9  # cosines of two boxes' looks, between which their agreement rises from 0 to 1
_ASKEW, _ALIGNED = 0.3, 0.7  # IoUs, between which it does so too
_MIN_AGREEMENT = 0.6  # the share of the products in an overlap
_DISAGREEMENT = 2  # how many products that agree are outweighed by one that does not
_MIN_SUPPORT = 40  # keypoints, for an overlap that holds no whole product
_OWN_VIEW = 0.55  # how much a product's best view counts towards its score, beside the other photos that show its place


class View(NamedTuple):
    """The boxes on one photo, doubtful ones too."""

    size: Size
    boxes: Floats  # (n, 4)
    scores: Floats  # as multiples of the detector's threshold, so a box counts by itself from 1
    looks: Floats  # (n, any): unit vectors, which are alike for one product in any light


class Candidate(NamedTuple):
    """A homography from one photo to another, and the number of keypoints that support it."""

    homography: Floats
    support: int


class Link(NamedTuple):
    """A homography that the products bear out, and how much it is to be trusted beside other links."""

    homography: Floats
    weight: float


def choose_link(a: View, b: View, candidates: Sequence[Candidate]) -> Link | None:
    """Return the candidate from `a` to `b` that their products agree with best, or None if they agree with none."""
    links = []
    for homography, support in candidates:
        agreeing, judged = _agreement(a, b, homography)
        if (agreeing + (support >= _MIN_SUPPORT)) / (judged + 1) >= _MIN_AGREEMENT:
            links.append(Link(homography, agreeing - _DISAGREEMENT * (judged - agreeing) + np.log(support) / 2))
    return max(links, key=lambda link: link.weight, default=None)


def pair_boxes(a: View, b: View, homography: Floats) -> tuple[Indices, Indices, Floats]:
    """Return the indices in `a` and in `b` of the boxes that show one product, and each pair's IoU.

    Only the part of a box that both photos show is compared, so a product may be cut off in either.
    """
    own = clip_boxes(map_boxes(homography, a.boxes), b.size)
    seen_from_a = clip_boxes(map_boxes(invert(homography), b.boxes), a.size)
    in_a, in_b = np.flatnonzero(areas(own) > 0), np.flatnonzero(areas(seen_from_a) > 0)
    first, second = _padded(own[in_a]), _padded(map_boxes(homography, seen_from_a[in_b]))
    shared = shared_areas(first, second)
    iou = shared / (areas(first)[:, None] + areas(second) - shared)
    certainty = np.sqrt(np.outer(a.scores[in_a].clip(max=1), b.scores[in_b].clip(max=1)))
    i, j = scipy.optimize.linear_sum_assignment((iou >= _MIN_IOU) * iou * certainty, maximize=True)
    i, j = i[iou[i, j] >= _MIN_IOU], j[iou[i, j] >= _MIN_IOU]
    return in_a[i], in_b[j], iou[i, j]


def best_views(views: Sequence[View], homographies: Mapping[tuple[int, int], Floats]) -> list[Indices]:
    """Return, for each photo, the indices of the boxes to keep: each product's best view.

    `homographies` has one from the first to the second of each pair of photos that may overlap. A product is kept if
    the photos that show its place score it high enough together, so more photos do not bring more false boxes.
    """
    both_ways = {**homographies, **{(b, a): invert(each) for (a, b), each in homographies.items()}}
    kept = [list[int]() for _ in views]
    for product in _group(views, homographies):
        photo = max(product, key=lambda each: _quality(views[each], product[each]))
        view, box = views[photo], views[photo].boxes[[product[photo]]]
        elsewhere = {
            b: margins(map_boxes(each, box), views[b].size)[0] for (a, b), each in both_ways.items() if a == photo
        }
        others = [views[b].scores[product[b]] if b in product else 0 for b, room in elsewhere.items() if room > _WHOLE]
        score = view.scores[product[photo]]
        if others:
            score = _OWN_VIEW * score + (1 - _OWN_VIEW) * np.mean(others)
        is_fragment = others and len(product) == 1 and margins(box, view.size)[0] <= _WHOLE
        if score >= 1 and not is_fragment:
            kept[photo].append(product[photo])
    return [np.array(sorted(own), np.intp) for own in kept]


def _agreement(a: View, b: View, homography: Floats) -> tuple[float, float]:
    """Return how many products agree with a homography, and how many lie whole in the overlap to be judged by."""
    i, j, iou = pair_boxes(a, b, homography)
    likeness = ((np.vecdot(a.looks[i], b.looks[j]) - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1)
    likeness *= ((iou - _ASKEW) / (_ALIGNED - _ASKEW)).clip(0, 1)
    agreeing = judged = 0.0
    for own, paired, other, mapping in ((a, i, b, homography), (b, j, a, invert(homography))):
        room = np.minimum(margins(own.boxes, own.size), margins(map_boxes(mapping, own.boxes), other.size))
        counts = (own.scores >= 1) & (room > -_WHOLE) & (margins(own.boxes, own.size) > _WHOLE / 4)
        agreeing, judged = agreeing + likeness @ counts[paired] / 2, judged + counts.sum() / 2
    return agreeing, judged


def _group(views: Sequence[View], homographies: Mapping[tuple[int, int], Floats]) -> list[dict[int, int]]:
    """Return each product's box in each photo that has one. The closest pairs join first, and never two of a photo."""
    products = {(photo, box): {photo: box} for photo, view in enumerate(views) for box in range(len(view.boxes))}
    pairs = [
        (iou, (a, i), (b, j))
        for (a, b), homography in homographies.items()
        for i, j, iou in zip(*(each.tolist() for each in pair_boxes(views[a], views[b], homography)), strict=True)
    ]
    for _, first, second in sorted(pairs, reverse=True):
        if products[first].keys().isdisjoint(products[second]):
            joined = products[first] | products[second]
            products.update(dict.fromkeys(joined.items(), joined))
    return [product for place, product in products.items() if place == min(product.items())]


def _quality(view: View, index: int) -> tuple[bool, float]:
    """Rank a view of a product: a whole one first, and then one that is large, sure, and near its photo's centre."""
    box = view.boxes[[index]]
    off_centre = np.linalg.norm(centres(box)[0] / view.size - 0.5)
    return margins(box, view.size)[0] > _WHOLE, areas(box)[0] * min(view.scores[index], 1) * (1 - off_centre / 2)


def _padded(boxes: Floats) -> Floats:
    padding = _PADDING * boxes[:, 2:].max(axis=1, keepdims=True)
    padding = np.where(boxes[:, 2:] < 2 * padding, padding, 0)
    return np.hstack([boxes[:, :2] - padding, boxes[:, 2:] + 2 * padding])
