// Boxes as [x, y, width, height], and points as [x, y].

import { clamp } from "./view.js";

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const centreOf = ([x, y, width, height]) => [x + width / 2, y + height / 2];
export const between = (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1])];

/** Clockwise from the top left, so that opposite corners are two apart. */
export const cornersOf = ([x, y, width, height]) => [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];

/** Returns how far a point lies outside a box, which is 0 inside it. */
export const distanceTo = ([x, y, width, height], point) => distance(point, [clamp(point[0], x, x + width), clamp(point[1], y, y + height)]);

/** Returns the box moved by `by`, but not out of a photo of this size. */
export const moved = ([x, y, width, height], by, size) => [clamp(x + by[0], 0, size[0] - width), clamp(y + by[1], 0, size[1] - height), width, height];

/** Returns the box in whole pixels. Rounding its corners, and not its size, keeps it inside the photo. */
export function rounded(box) {
  const [first, , opposite] = cornersOf(box);
  return between(first.map(Math.round), opposite.map(Math.round));
}
