// Drawing boxes on a photo, with a mouse or a finger.

import { fill, h } from "../lib/dom.js";

const SMALLEST = 8; // pixels on the screen; less is a tap

/** Boxes are [x, y, width, height], in pixels of the upright picture, which is also how a browser shows it. */
export function boxEditor(image, { onDraw, onChoose }) {
  const [layer, pending] = [h("div"), h(".box", { hidden: true })];
  const element = h(".photo", image, layer, pending);
  let [start, items] = [null, []];

  const pointOf = (event) => {
    const area = image.getBoundingClientRect();
    const along = (offset, shown, real) => Math.round(Math.min(Math.max(offset / shown, 0), 1) * real);
    return [along(event.clientX - area.left, area.width, image.naturalWidth), along(event.clientY - area.top, area.height, image.naturalHeight)];
  };
  const boxTo = ([x, y]) => [Math.min(x, start[0]), Math.min(y, start[1]), Math.abs(x - start[0]), Math.abs(y - start[1])];
  const place = (node, box) => {
    ["left", "top", "width", "height"].forEach((side, i) => {
      node.style[side] = `${(100 * box[i]) / (i % 2 ? image.naturalHeight : image.naturalWidth)}%`;
    });
    return node;
  };
  const stop = () => ([start, pending.hidden] = [null, true]);

  element.onpointerdown = (event) => {
    if (!event.isPrimary) return void stop(); // a second finger zooms
    if (event.button || event.target.closest("button")) return;
    start = pointOf(event);
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    if (start) place(pending, boxTo(pointOf(event))).hidden = false;
  };
  element.onpointercancel = stop;
  element.onpointerup = (event) => {
    if (!start) return;
    const [[x, y], box] = [start, boxTo(pointOf(event))];
    stop();
    if ((Math.min(box[2], box[3]) * image.clientWidth) / image.naturalWidth >= SMALLEST) return onDraw(box);
    const hit = items.findLast(({ box: [left, top, width, height] }) => x >= left && x <= left + width && y >= top && y <= top + height);
    if (hit) onChoose(hit);
  };

  return {
    element,
    /** `describe` gives an item's tone and label. */
    show(all, chosen, describe) {
      items = all;
      const drawn = all.map((item) => {
        const [tone, label] = describe(item);
        const tag = h("button", { type: "button", title: label, onclick: () => onChoose(item) }, label);
        return place(h(`.box.${tone}${item === chosen ? ".chosen" : ""}`, tag), item.box);
      });
      fill(layer, drawn);
    },
  };
}
