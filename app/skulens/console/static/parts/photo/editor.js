// A photo with boxes on it, to zoom into, choose from, draw on and adjust. It keeps no boxes: its page owns them.

import { counted, h } from "../../lib/dom.js";
import { toast } from "../../lib/ui.js";
import { adjusting, drawing, nudged } from "./drags.js";
import { centreOf, distanceTo, rounded } from "./geometry.js";
import { watchGestures } from "./gestures.js";
import { cutOut, paint } from "./paint.js";
import { View } from "./view.js";

const [THINNEST, TAP_REACH, COMFORTABLE] = [5, 12, 90]; // screen pixels
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 1.6, "=": 1.6, "-": 1 / 1.6, 0: 0 };

/** Resolves to the picture at an address once it can be drawn, or to null if the browser cannot show it. */
export function loadImage(src) {
  const image = h("img", { src });
  return image.decode().then(() => image, () => null);
}

/**
 * Boxes are in pixels of the upright photo, whose `size` is [width, height]. The editor calls `onChoose(id or null)`,
 * `onDraw(box)`, `onAdjust(id, box)`, and `onZoom(scale)` with the screen pixels that one of the photo's takes.
 */
export function boxEditor({ size, signal, onChoose, onDraw, onAdjust, onZoom }) {
  const view = new View(size);
  const canvas = h("canvas", { tabIndex: 0, role: "application" });
  const frame = h(".photo", canvas);
  frame.style.setProperty("--shape", size[0] / size[1]);
  let scene = { image: null, marks: [], chosen: null, highlighted: null, tool: "look", loading: false };
  let [draft, painting] = [null, 0]; // the box that is being drawn or adjusted, and the frame that has been asked for
  let settling = 0; // the timer that runs while the photo or a box is moving

  const chosenMark = () => scene.marks.find(({ id }) => id === scene.chosen);

  function repaint() {
    if (painting) return;
    painting = requestAnimationFrame(() => {
      painting = 0;
      const handles = scene.tool === "adjust";
      let { marks } = scene;
      if (draft && handles) marks = marks.map((mark) => (mark.id === scene.chosen ? { ...mark, box: draft } : mark));
      else if (draft) marks = [...marks, { box: draft, kind: "waiting" }];
      if (view.scale) paint(canvas, view, { ...scene, marks, handles, moving: Boolean(settling) });
    });
  }

  /** Paints a frame of a movement, which may be in less detail, and a full one once the movement has stopped. */
  function repaintMoving() {
    clearTimeout(settling);
    settling = setTimeout(() => {
      settling = 0;
      repaint();
    }, 150);
    repaint();
  }

  function setDraft(box) {
    draft = box;
    repaintMoving();
  }

  function finish(box) {
    setDraft(null);
    if (Math.min(box[2], box[3]) * view.scale < THINNEST) toast("That is too thin for a box. Drag from one corner of the product to the opposite one.", "warn");
    else if (scene.tool === "adjust") onAdjust(scene.chosen, rounded(box));
    else onDraw(rounded(box));
  }

  function grab(start) {
    const adjusted = scene.tool === "adjust" && chosenMark();
    const boxAt = adjusted ? adjusting(view, start, adjusted.box) : scene.tool === "draw" && drawing(view, start);
    return boxAt ? { move: (point) => setDraft(boxAt(point)), end: (point) => finish(boxAt(point)), cancel: () => setDraft(null) } : null;
  }

  /** Returns the smallest mark under a point, or else the nearest that a finger may have meant. */
  function markAt(point) {
    const near = scene.marks.map((mark) => ({ mark, away: distanceTo(view.toFrame(mark.box), point), area: mark.box[2] * mark.box[3] }));
    return near.filter(({ away }) => away <= TAP_REACH).sort((a, b) => a.away - b.away || a.area - b.area)[0]?.mark;
  }

  /** Without a point to zoom around, it keeps the chosen box where it is. */
  function zoom(factor, around) {
    const box = chosenMark()?.box;
    const at = around ?? (box && view.holds(box) ? centreOf(view.toFrame(box)) : view.middle);
    view.zoom(factor, at);
    onZoom?.(view.scale);
    repaintMoving();
  }

  function pan(by) {
    view.pan(by);
    repaintMoving();
  }

  /** Brings a box into view. With `closely`, it also zooms until the box is large enough to adjust. */
  function reveal(box, closely = false) {
    const factor = Math.min(COMFORTABLE / Math.min(box[2], box[3]), (0.6 * view.frame[0]) / box[2], (0.6 * view.frame[1]) / box[3]) / view.scale;
    const zooms = closely && factor > 1;
    if (zooms) zoom(factor);
    if (zooms || !view.holds(box)) view.centre(centreOf(box));
    repaint();
  }

  /** Chooses the next or the previous box, among the highlighted ones if there are any. */
  function step(by) {
    const { marks, highlighted, chosen } = scene;
    const stops = marks.filter(({ id }) => !highlighted || highlighted.has(id) || id === chosen);
    const at = stops.findIndex(({ id }) => id === chosen);
    const next = stops.at(at < 0 ? Math.min(by, 0) : (at + by) % stops.length);
    if (!next) return;
    reveal(next.box);
    onChoose(next.id);
  }

  canvas.onkeydown = (event) => {
    const { key, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ZOOMS) zoom(ZOOMS[key]);
    else if (key in ARROWS && scene.tool === "adjust") setDraft(nudged(view, draft ?? chosenMark().box, ARROWS[key], shiftKey));
    else if (key in ARROWS && shiftKey) pan(ARROWS[key].map((sign) => -60 * sign));
    else if (key in ARROWS) step(ARROWS[key][0] + ARROWS[key][1]);
    else if (key === "Enter" && scene.tool === "draw") finish(drawing(view, view.middle.map((at) => at - 30))(view.middle.map((at) => at + 30)));
    else if (key === "Escape") onChoose(null);
    else return;
    event.preventDefault();
  };
  canvas.onkeyup = ({ key }) => key in ARROWS && draft && finish(draft);
  canvas.onmousemove = ({ offsetX, offsetY, buttons }) => {
    if (!buttons) canvas.title = markAt([offsetX, offsetY])?.label ?? "";
  };
  watchGestures(canvas, { grab, pan, zoom, tap: (point) => onChoose(markAt(point)?.id ?? null) });

  const resizes = new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width) return;
    view.resize([contentRect.width, contentRect.height]);
    repaint();
  });
  resizes.observe(frame);
  signal.addEventListener("abort", () => resizes.disconnect());

  const zoomer = (sign, name, factor) => h("button", { type: "button", title: name, ariaLabel: name, "data-repeats": "", onclick: () => zoom(factor) }, sign);
  return {
    frame,
    zoomButtons: h(".row.zoom", zoomer("−", "Zoom out", ZOOMS["-"]), zoomer("+", "Zoom in", ZOOMS["+"]), zoomer("Fit", "Fit the whole photo", 0)),
    reveal,
    step,
    focus: () => canvas.focus({ preventScroll: true }),
    cutOut: (box, side) => cutOut(scene.image, size, box, side),

    /** Changes any of `image`, `loading`, `marks`, `chosen` (an id), `highlighted` (a set of ids) and `tool` (look, draw or adjust). */
    show(changes) {
      scene = { ...scene, ...changes };
      frame.dataset.tool = scene.tool;
      frame.ariaBusy = scene.loading;
      const boxes = scene.marks.filter(({ kind }) => kind !== "gap").length;
      canvas.ariaLabel = `Photo with ${counted(boxes, "box", "boxes")}${scene.highlighted ? `, ${scene.highlighted.size} highlighted` : ""}. The arrow keys choose one.`;
      repaint();
    },
  };
}
