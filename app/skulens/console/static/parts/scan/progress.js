// A scan under way: its photo, with each box as soon as it is found, and the products as they are named.

import { fill, h } from "../../lib/dom.js";
import { card } from "../../lib/ui.js";
import { paintOutlines } from "../photo/paint.js";
import { photoUrl } from "./photo.js";

const SIDE = 1200; // of the canvas, in pixels
const LISTED = 8; // names, the latest first

/** Returns the view's `element`, and `show(scan, error)`. */
export function progressView(first) {
  const [bar, message, names] = [h("progress", { ariaLabel: "Progress" }), h("p", { role: "status" }), h(".stack.named-so-far")];
  const [photo, canvas] = [h("img.preview", { alt: "The photo that is being scanned" }), h("canvas", { ariaHidden: "true" })];
  let shown = null;

  function show({ progress, photos, boxes }, error) {
    bar.value = progress.fraction;
    fill(message, error ? `${error.message} Still trying.` : progress.message);
    const named = boxes.filter(({ sku }) => sku !== null);
    const number = named.at(-1)?.photo ?? 0;
    if (number !== shown) [shown, photo.src] = [number, photoUrl(first, 2048, number)];
    const marks = boxes.filter((each) => each.photo === number).map(({ box, sku }) => ({ box, kind: sku === null ? "waiting" : "named" }));
    const { width, height } = photos[number];
    paintOutlines(canvas, [width, height], SIDE / Math.max(width, height), marks);
    const latest = [...new Set(named.map(({ name }) => name))].slice(-LISTED).reverse();
    fill(names, latest.length > 0 && [h("small", "Seen so far. These may still change."), h("ul", latest.map((name) => h("li", name)))]);
  }

  show(first);
  const note = h("small", "The scan goes on if you leave this page. You will find it under Past scans.");
  return { show, element: h(".columns.capture", h(".overlaid", photo, canvas), card(null, message, bar, names, note)) };
}
