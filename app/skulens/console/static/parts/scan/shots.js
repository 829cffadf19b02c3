// The photos of a scan that is still to be sent, and the ways to add one that overlaps the last.

import { fill, h } from "../../lib/dom.js";
import { dropZone } from "../../lib/files.js";
import { button } from "../../lib/ui.js";
import { loadImage } from "../photo/editor.js";
import { edgeOf, hasViewfinder, takeNext } from "./viewfinder.js";

/** Returns the `element`, and `show(files)`. `onAdd` is given a list of `{file}`, and `onRemove` a file. */
export function shots({ signal, onAdd, onRemove }) {
  const element = h("fieldset.stack.plain");
  const images = new Map(); // by file, the promise of its picture, or of null if the browser cannot show it
  let current = [];
  signal.addEventListener("abort", async () => {
    for (const image of await Promise.all(images.values())) URL.revokeObjectURL(image?.src);
  });

  function shot(file, image, i) {
    const preview = image ? Object.assign(image, { className: "preview", alt: `Photo ${i + 1} to scan` }) : h("p.notice", `Your browser cannot show ${file.name}, but the service may be able to read it.`);
    return h("figure", preview, Object.assign(button("×", () => onRemove(file), ".small"), { ariaLabel: `Remove photo ${i + 1}` }));
  }

  function next(last) {
    const zone = dropZone({ text: "Is the shelf longer? Add photos that each share a third with the last.", choose: "Add photos", accept: "image/*,.heic", multiple: true, camera: true }, onAdd);
    zone.classList.add("camera", "next");
    if (!last) return zone;
    const guided = async () => {
      const file = await takeNext(last.src);
      if (file) await onAdd([{ file }]);
    };
    zone.append(hasViewfinder() ? button("Line up the next photo", guided) : h(".stack", h("small", "Begin the next photo with this edge of the last."), edgeOf(last.src)));
    return zone;
  }

  async function show(files) {
    current = files;
    for (const file of files) if (!images.has(file)) images.set(file, loadImage(URL.createObjectURL(file)));
    const loaded = await Promise.all(files.map((file) => images.get(file)));
    if (current !== files) return;
    fill(element, files.length > 0 && [h(".shots", files.map((file, i) => shot(file, loaded[i], i))), next(loaded.at(-1))]);
  }

  return { element, show };
}
