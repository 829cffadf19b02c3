"""Joining photos, on shelves that are only boxes, and whose every homography is known."""

from collections import Counter
from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from skulens.shelf import arrange
from skulens.shelf.overlap import Candidate, View, best_views, choose_link
from skulens.shelf.panorama import Panorama
from skulens.shelf.planes import areas, clip_boxes, invert, map_boxes, scaling
from skulens.shelf.stitching import place

WIDTHS = (70, 95, 120, 150, 85, 110)
SIZE = (1_000, 800)


def stocked(rng, width, rows):
    """Return the boxes and the SKUs of a shelf with blocks of one to three facings, so that no stretch repeats."""
    boxes, skus = [], []
    for row in range(rows):
        left = 120 + rng.integers(30)
        for sku in np.repeat(rng.integers(1, len(WIDTHS), 200).cumsum() % len(WIDTHS), rng.integers(1, 4, 200)):
            if left + WIDTHS[sku] < width - 120:
                boxes.append((left, 120 + 200 * row, WIDTHS[sku], 150))
                skus.append(sku)
            left += WIDTHS[sku] + 4
    return np.array(boxes, float), np.array(skus)


def photograph(rng, boxes, skus, x, y):
    """Return a view from about this corner, its SKUs, and the homography from the shelf. Slivers are not detected."""
    wobble = np.eye(3) + rng.uniform(-1, 1, (3, 3)) * [[0.03, 0.02, 0], [0.03, 0.03, 0], [8e-5, 4e-5, 0]]
    homography = scaling(1, np.divide(SIZE, 2)) @ wobble @ scaling(1, (-x - SIZE[0] / 2, -y - SIZE[1] / 2))
    whole = map_boxes(homography, boxes) + rng.uniform(-2, 2, boxes.shape)
    seen = clip_boxes(whole, SIZE)
    is_seen = areas(seen) > 0.25 * areas(whole)
    return (
        View(SIZE, seen[is_seen], np.full(is_seen.sum(), 1.8), np.eye(len(WIDTHS))[skus[is_seen]]),
        skus[is_seen],
        homography,
    )


def joined(photos, *, decoys):
    views, links = [view for view, _, _ in photos], {}
    for a, b in combinations(range(len(photos)), 2):
        # A homography that is one facing off has more keypoints for it than the right one.
        shifts = [(0, 100), *((sign * (width + 4), 300) for width in decoys for sign in (-1, 1))]
        candidates = [
            Candidate(photos[b][2] @ scaling(1, (x, 0)) @ invert(photos[a][2]), support) for x, support in shifts
        ]
        overlap = clip_boxes(map_boxes(candidates[0].homography, [0, 0, *SIZE]), SIZE)
        if areas(overlap) > 0.15 * np.prod(SIZE) and (link := choose_link(views[a], views[b], candidates)):
            links[a, b] = link
    placements, homographies = place(views, links)
    return placements, best_views(views, homographies)


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(1, 2), st.integers(550, 680))
def test_cutting_a_shelf_into_overlapping_photos_never_changes_its_counts_or_its_rows(seed, columns, tiers, step):
    rng = np.random.default_rng(seed)
    width = SIZE[0] + step * (columns - 1)
    boxes, skus = stocked(rng, width, 1 + 2 * tiers)
    photos = [photograph(rng, boxes, skus, step * i, 400 * j) for i in range(columns) for j in range(tiers)]
    photos = [photos[i] for i in rng.permutation(len(photos))]
    placements, kept = joined(photos, decoys=WIDTHS[:3])
    found = np.concatenate([own[indices] for (_, own, _), indices in zip(photos, kept, strict=True)])
    assert (Counter(found.tolist()), {each.part for each in placements}) == (Counter(skus.tolist()), {0})

    panorama, numbers = Panorama(placements), np.repeat(np.arange(len(photos)), list(map(len, kept)))
    own = np.concatenate([view.boxes[indices] for (view, _, _), indices in zip(photos, kept, strict=True)])
    layout, truth = panorama.arrange(numbers, panorama.from_photos(numbers, own)), arrange(boxes, (width, 2_000))
    assert [(layout.rows[i], found[i]) for i in layout.order] == [(truth.rows[i], skus[i]) for i in truth.order]


def test_twenty_photos_along_an_aisle_stay_level_and_at_one_scale():
    rng = np.random.default_rng(0)
    boxes, skus = stocked(rng, SIZE[0] + 19 * 600, 3)
    placements, kept = joined([photograph(rng, boxes, skus, 600 * i, 0) for i in range(20)], decoys=())
    panorama = Panorama(placements)
    assert sum(map(len, kept)) == len(boxes)
    assert panorama.size[1] < 1.3 * SIZE[1]
    assert panorama.frames[:, 3].max() < 1.25 * panorama.frames[:, 3].min()


def test_a_homography_that_the_products_contradict_joins_nothing():
    rng = np.random.default_rng(0)
    (a, *_), (b, *_) = (photograph(rng, *stocked(rng, 1_100, 3), 0, 0) for _ in range(2))
    assert choose_link(a, b, [Candidate(scaling(1, (-500, 0)), 500)]) is None


def test_a_doubtful_box_counts_only_if_another_photo_bears_it_out():
    def view(*scores):
        boxes = np.array([(100 + 200 * i, 300, 150, 200) for i in range(4)], float)
        is_found = np.array(scores) > 0
        return View(SIZE, boxes[is_found], np.array(scores)[is_found], np.ones((is_found.sum(), 1)))

    kept = best_views([view(1.9, 1.2, 1.2, 0.9), view(0, 0, 0.9, 0.9)], {(0, 1): np.eye(3)})
    assert [each.tolist() for each in kept] == [[0, 2], []]
