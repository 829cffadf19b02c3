"""The panorama of a scan's photos as a system of coordinates, and the layout of the products in it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from skulens.shelf.layout import Gap, Layout, arrange
from skulens.shelf.planes import Size, areas, as_boxes, clip_boxes, corners_of, invert, map_boxes, map_points, margins
from skulens.shelf.rectangles import Floats
from skulens.shelf.stitching import Placement

_IN_VIEW = 0.5  # the share of a place that a photo must show


class Panorama:
    """Placed photos. For a single photo whose homography is the identity, the panorama's pixels are its own."""

    def __init__(self, placements: Sequence[Placement]) -> None:
        self.placements = placements
        corners = np.concatenate([map_points(each.homography, corners_of(each.size)) for each in placements])
        width, height = np.ceil(corners.max(axis=0).round(3)).astype(int).tolist()
        self.size: Size = width, height
        self.frames = np.concatenate([map_boxes(each.homography, [0, 0, *each.size]) for each in placements])

    def from_photos(self, photos: ArrayLike, boxes: ArrayLike) -> Floats:
        """Map boxes into the panorama, each from the photo with its number in `photos`."""
        mapped = as_boxes(boxes).copy()
        for number, placement in enumerate(self.placements):
            own = np.equal(photos, number)
            mapped[own] = map_boxes(placement.homography, mapped[own])
        return mapped

    def to_photo(self, box: ArrayLike) -> tuple[int, list[float]] | None:
        """Return the number of the photo that shows a place best, and the box there; or None if none shows it."""
        seen = [map_boxes(invert(each.homography), box) for each in self.placements]
        number = int(np.argmax([margins(own, each.size)[0] for own, each in zip(seen, self.placements, strict=True)]))
        clipped = clip_boxes(seen[number], self.placements[number].size)
        return (number, clipped[0].round(1).tolist()) if areas(clipped) >= _IN_VIEW * areas(seen[number]) else None

    def seen_on(self, number: int, photos: ArrayLike, boxes: ArrayLike) -> Floats:
        """Map boxes onto one photo, each from the photo with its number in `photos`. Return those that it shows."""
        placement = self.placements[number]
        whole = map_boxes(invert(placement.homography), self.from_photos(photos, boxes))
        clipped, parts = clip_boxes(whole, placement.size), np.array([each.part for each in self.placements])
        is_seen = (areas(clipped) >= _IN_VIEW * areas(whole)) & (parts[np.asarray(photos, np.intp)] == placement.part)
        return as_boxes(clipped[is_seen])

    def arrange(self, photos: ArrayLike, boxes: Floats, occupied: ArrayLike = ()) -> Layout:
        """Return the layout of boxes in the panorama, each of which came from the photo with its number in `photos`.

        Each part counts its rows from its own top, and a row's positions run on from one part to the next.
        """
        parts = np.array([each.part for each in self.placements])[np.asarray(photos, np.intp)]
        rows, positions, depths, gaps = *np.zeros((3, len(boxes)), np.intp), list[Gap]()
        for part in np.unique(parts):
            own = parts == part
            layout = arrange(boxes[own], self.size, occupied)
            earlier = np.bincount(rows, minlength=max(layout.rows) + 1)
            rows[own], positions[own], depths[own] = layout.rows, earlier[layout.rows] + layout.positions, layout.depths
            gaps += [gap for gap in layout.gaps if self.to_photo(gap.box)]
        order, gaps = np.lexsort((positions, rows)).tolist(), sorted(gaps, key=lambda gap: gap.row)
        return Layout(order, rows.tolist(), positions.tolist(), gaps, depths.tolist())
