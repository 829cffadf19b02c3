"""Where each of several photos lies in one straightened picture of their shelf, the *panorama*.

Chaining the links between photos would let perspective pile up along an aisle. So each photo is first levelled by its
own shelves, and all are then adjusted together, as little as makes their overlaps meet.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # it loads `optimize` on first use, which spares each job's process most of a second

from skulens.shelf.overlap import Link, View
from skulens.shelf.planes import Size, corners_of, invert, map_points, scaling
from skulens.shelf.rectangles import Floats, Rectangles
from skulens.shelf.slant import estimate_slant

_GRID = np.stack(np.meshgrid(*[np.linspace(0.02, 0.98, 25)] * 2), axis=-1).reshape(-1, 2)
_POINTS = 24  # of each overlap, which must meet
# Of a photo's aspect, the lean of its uprights, the slope of its shelves, and its perspective across and down.
_STIFFNESS = np.array([0.05, 0.05, 0.3, 0.15, 0.05])
_MAX_PERSPECTIVE = 0.35
_MAX_CONFLICT = 0.08  # of a photo's size. A link that the stronger ones contradict by more is left out
_PART_SPACING = 0.05  # of the panorama's height

Links = Mapping[tuple[int, int], Link]


class Placement(NamedTuple):
    """A photo's place in the panorama."""

    size: Size
    part: int  # from 0. Photos share a part if a chain of overlaps joins them, and parts stand side by side
    homography: Floats  # from the photo's pixels to the panorama's


def place(views: Sequence[View], links: Links) -> tuple[list[Placement], dict[tuple[int, int], Floats]]:
    """Return each photo's placement, and the homography between each two photos of one part, the lower number first."""
    parts, links = _consistent(views, links)
    placements, left = dict[int, Placement](), 0.0
    for part, photos in enumerate(parts):
        homographies = _straighten(views, photos, links)
        corners = np.concatenate([map_points(homographies[i], corners_of(views[i].size)) for i in photos])
        width, height = np.ptp(corners, axis=0)
        shift = scaling(1, (left, 0) - corners.min(axis=0))
        placements |= {i: Placement(views[i].size, part, shift @ homographies[i]) for i in photos}
        left += width + _PART_SPACING * height
    between = {
        (a, b): links[a, b].homography if (a, b) in links else invert(second.homography) @ first.homography
        for a, first in placements.items()
        for b, second in placements.items()
        if a < b and first.part == second.part and ((a, b) in links or _meet(first, second))
    }
    return [placements[i] for i in range(len(views))], between


def _consistent(views: Sequence[View], links: Links) -> tuple[list[list[int]], Links]:
    """Return the photos of each part, and the links that agree with a maximum spanning forest of them all."""
    root_of, to_root, kept = list(range(len(views))), [np.eye(3) for _ in views], dict[tuple[int, int], Link]()
    for (a, b), link in sorted(links.items(), key=lambda each: -each[1].weight):
        own, theirs = _shared_points(views[a].size, views[b].size, link.homography)
        if not len(own):
            continue
        if root_of[a] != root_of[b]:
            move, old_root = to_root[b] @ link.homography @ invert(to_root[a]), root_of[a]
            for i in [i for i, root in enumerate(root_of) if root == old_root]:
                root_of[i], to_root[i] = root_of[b], move @ to_root[i]
        conflict = np.linalg.norm(map_points(invert(to_root[b]) @ to_root[a], own) - theirs, axis=1).mean()
        if conflict <= _MAX_CONFLICT * max(views[b].size):
            kept[a, b] = link
    return [[i for i, own in enumerate(root_of) if own == root] for root in dict.fromkeys(root_of)], kept


def _straighten(views: Sequence[View], photos: list[int], links: Links) -> dict[int, Floats]:
    """Return a homography into one plane for each photo of a part, at about the photos' own scale."""
    levels = [_levelling(views[i]) for i in photos]
    overlaps = []
    for (a, b), link in links.items():
        if a in photos:
            own, theirs = _shared_points(views[a].size, views[b].size, link.homography)
            i, j = photos.index(a), photos.index(b)
            overlaps.append((i, j, map_points(levels[i], own), map_points(levels[j], theirs)))

    def adjustments(values: Floats) -> list[Floats]:
        return [
            scaling(np.exp(zoom), (x, y)) @ [[1 + aspect, lean, 0], [slope, 1 - aspect, 0], [across, down, 1]]
            for zoom, x, y, aspect, lean, slope, across, down in values.reshape(-1, 8)
        ]

    def residuals(values: Floats) -> Floats:
        maps, table = adjustments(values), values.reshape(-1, 8)
        apart = [
            (map_points(maps[i], own) - map_points(maps[j], theirs)).ravel() / np.exp(table[[i, j], 0].mean())
            for i, j, own, theirs in overlaps
        ]
        return np.concatenate([*apart, (table[:, 3:] * _STIFFNESS).ravel(), table[0, :3]])

    # Photos are first only shifted, which is a linear problem, and so gives a start that is near the answer.
    steps = np.array([np.eye(len(photos))[j] - np.eye(len(photos))[i] for i, j, _, _ in overlaps])
    start = np.zeros((len(photos), 8))
    if overlaps:
        shifts = np.linalg.lstsq(steps, np.array([(own - theirs).mean(axis=0) for _, _, own, theirs in overlaps]))[0]
        start[:, 1:3] = shifts - shifts[0]
    limits = np.tile([3, np.inf, np.inf, 0.5, 0.5, 0.5, _MAX_PERSPECTIVE, _MAX_PERSPECTIVE], len(photos))
    solution = scipy.optimize.least_squares(residuals, start.ravel(), bounds=(-limits, limits), max_nfev=30)
    fitted = adjustments(solution.x)
    homographies = {i: adjustment @ level for i, adjustment, level in zip(photos, fitted, levels, strict=True)}
    heights = [np.ptp(map_points(homographies[i], corners_of(views[i].size))[:, 1]) / views[i].size[1] for i in photos]
    return {i: scaling(1 / float(np.median(heights))) @ each for i, each in homographies.items()}


def _levelling(view: View) -> Floats:
    """Return the homography under which a photo's shelves are horizontal, and the photo lies between -1 and 1."""
    level = scaling(2 / max(view.size), -np.divide(view.size, max(view.size)))
    boxes = view.boxes[view.scores >= 1]
    if len(boxes):
        low, high = map_points(level, boxes[:, :2]), map_points(level, boxes[:, :2] + boxes[:, 2:])
        slant = estimate_slant(Rectangles(*low.T, *high.T))
        level = np.array([[1, 0, 0], [-slant.slope, 1, 0], [np.clip(slant.convergence, -0.5, 0.5), 0, 1]]) @ level
    return scaling(1 / np.abs(map_points(level, corners_of(view.size))).max()) @ level


def _shared_points(size: Size, other_size: Size, homography: Floats) -> tuple[Floats, Floats]:
    """Return some points that are spread over the overlap of two photos, in the pixels of each."""
    own = _GRID * size
    theirs = map_points(homography, own)
    inside = np.flatnonzero(((theirs >= 0) & (theirs <= other_size)).all(axis=1))
    chosen = np.random.default_rng(0).permutation(inside)[:_POINTS]
    return own[chosen], theirs[chosen]


def _meet(first: Placement, second: Placement) -> bool:
    return len(_shared_points(first.size, second.size, invert(second.homography) @ first.homography)[0]) > 0
