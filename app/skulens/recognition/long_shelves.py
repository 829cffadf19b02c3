"""Joining the overlapping photos of one shelf, so that each product is recognised and counted once."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from PIL import Image

from skulens.matching.second_look.appearance import SIDE, as_records, colours_of, describe
from skulens.shelf.overlap import Candidate, View, best_views, choose_link
from skulens.shelf.planes import as_boxes
from skulens.shelf.rectangles import Indices
from skulens.shelf.stitching import Placement, place
from skulens.vision.crops import Box
from skulens.vision.keypoints import Keypoints, find_homographies, find_keypoints

DOUBTFUL = 0.4  # of the detector's threshold. A box that scores this much counts if another photo bears it out


class Survey(NamedTuple):
    """All that joining needs of a photo, so that only one is held in memory at a time."""

    view: View
    keypoints: Keypoints


def survey(picture: Image.Image, boxes: Sequence[Box], scores: Sequence[float]) -> Survey:
    """Describe a photo and its boxes. `scores` are multiples of the detector's threshold, from `DOUBTFUL` up."""
    thumbnails = (
        picture.resize((SIDE, SIDE), Image.Resampling.BOX, (x, y, x + width, y + height))
        for x, y, width, height in boxes
    )
    looks = colours_of(as_records([describe(np.asarray(each)) for each in thumbnails]))
    return Survey(
        View(picture.size, as_boxes(boxes), np.array(scores), looks.astype(np.float64)), find_keypoints(picture)
    )


def join(surveys: Sequence[Survey], progress: Callable[[float], None]) -> tuple[list[Placement], list[Indices]]:
    """Return each photo's place in the panorama, and which of its boxes are the best views of their products."""
    views, links = [each.view for each in surveys], {}
    pairs = list(combinations(range(len(surveys)), 2))
    for done, (a, b) in enumerate(pairs):
        progress(done / len(pairs))
        candidates = [Candidate(*each) for each in find_homographies(surveys[a].keypoints, surveys[b].keypoints)]
        if link := choose_link(views[a], views[b], candidates):
            links[a, b] = link
    placements, homographies = place(views, links)
    return placements, best_views(views, homographies)
