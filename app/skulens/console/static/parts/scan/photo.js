// A scan's one picture, which is its photo or the panorama of several, in no more pixels than the screen can use.

import { route } from "../../lib/dom.js";
import { backOff } from "../../lib/retry.js";
import { toast } from "../../lib/ui.js";
import { loadImage } from "../photo/editor.js";

const [FIRST_SIZE, SHARP_SIZE] = [2048, 4096]; // pixels on the long side

/** A new or restored installation uses an id again, so the address also holds the scan's time, for the browser's cache. */
export const photoUrl = ({ id, created_at, panorama }, size, number = 0) => `${route`v1/scans/${id}`}/${panorama ? "panorama" : `photos/${number}`}${route`?size=${size}&made=${created_at}`}`;

export function sizeOf(scan) {
  const { width, height } = scan.panorama ?? scan.photos[0];
  return [width, height];
}

export const boxOf = (place) => place.panorama_box ?? place.box;

/** Returns the scan with each `box` in pixels of its one picture. */
export function onOnePicture(scan) {
  const moved = (place) => ({ ...place, box: boxOf(place) });
  return { ...scan, items: scan.items.map(moved), gaps: scan.gaps.map(moved) };
}

/** Calls `show(image)` with the photo, and again with a sharper one once `sharpen(scale)` is told of a zoom that needs it. */
export function photoLoader(scan, signal, show) {
  const longest = Math.max(...sizeOf(scan));
  const sharpest = scan.panorama ? 4 * SHARP_SIZE : SHARP_SIZE;
  let [wanted, shown] = [0, 0];

  async function load(size) {
    wanted = size;
    for (let failures = 1; !signal.aborted && shown < size; failures++) {
      const image = await loadImage(photoUrl(scan, size));
      if (image && shown < size) {
        shown = size;
        return show(image);
      }
      if (!shown && failures === 1 && !signal.aborted) toast("The photo could not be fetched. It will be tried again.", "warn");
      await backOff(failures, signal);
    }
  }

  load(FIRST_SIZE);
  return { sharpen: (scale) => wanted < Math.min(sharpest, longest, scale * devicePixelRatio * longest) && load(sharpest) };
}
