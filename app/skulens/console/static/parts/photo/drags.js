// What a drag or an arrow key makes of a box. A drag is a function from the pointer's place to a box of the photo.

import { between, cornersOf, distance, distanceTo, minus, moved } from "./geometry.js";
import { clamp } from "./view.js";

const HANDLE_REACH = 24; // screen pixels

export const drawing = (view, start) => (point) => between(view.toPhoto(start), view.toPhoto(point));

/** Returns the drag that resizes a box from near a corner or moves it from inside, or null further away. */
export function adjusting(view, start, box) {
  const shown = view.toFrame(box);
  const inside = distanceTo(shown, start) === 0;
  const reach = inside ? Math.min(HANDLE_REACH, shown[2] / 3, shown[3] / 3) : HANDLE_REACH; // a small box can still be moved
  const corners = cornersOf(shown);
  const distances = corners.map((corner) => distance(corner, start));
  const nearest = distances.indexOf(Math.min(...distances));
  if (distances[nearest] <= reach) {
    const [fixed, miss] = [cornersOf(box)[(nearest + 2) % 4], minus(start, corners[nearest])];
    return (point) => between(fixed, view.toPhoto(minus(point, miss)));
  }
  return inside ? (point) => moved(box, minus(point, start).map((length) => length / view.scale), view.size) : null;
}

/** Returns the box moved, or with `resize` grown, by a few screen pixels in a direction such as [-1, 0]. */
export function nudged(view, box, direction, resize) {
  const by = direction.map((sign) => sign * Math.max(4 / view.scale, 1));
  if (!resize) return moved(box, by, view.size);
  const length = (axis) => clamp(box[axis + 2] + by[axis], 8, view.size[axis] - box[axis]);
  return [box[0], box[1], length(0), length(1)];
}
