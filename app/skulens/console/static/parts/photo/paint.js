// Painting a photo and its boxes on a canvas, which stays smooth with far more boxes than elements would.

import { h } from "../../lib/dom.js";
import { cornersOf } from "./geometry.js";

/** Each kind of box has a line and a sign of its own, so that none is told from another by colour alone. */
const KINDS = {
  match: { title: "Sure", colour: "#34e27a", dash: [], sign: "✓" },
  corrected: { title: "Checked", colour: "#5cc8ff", dash: [], sign: "★", corner: true },
  ambiguous: { title: "Unsure", colour: "#ffc62e", dash: [6, 4], sign: "?" },
  unknown: { title: "Unknown", colour: "#ffffff", dash: [2, 3], sign: "–" },
  misplaced: { title: "Misplaced", colour: "#ff8af0", dash: [], sign: "!", slashes: 1 },
  gap: { title: "Gap", colour: "#ff6b61", dash: [], slashes: 2 },
  fill: { title: "Fill", colour: "#ff6b61", dash: [], sign: "+", slashes: 2 },
  move: { title: "Move", colour: "#ff8af0", dash: [10, 3], sign: "→" },
  remove: { title: "Remove", colour: "#ff6b61", dash: [], sign: "×", slashes: 1 },
  check: { title: "Check", colour: "#ffc62e", dash: [6, 4], sign: "?" },
  waiting: { title: "Waiting", colour: "#c4ced4", dash: [10, 3, 2, 3], sign: "…" },
  named: { title: "Named", colour: "#5cc8ff", dash: [] },
  error: { title: "Failed", colour: "#ff6b61", dash: [6, 4], sign: "×", slashes: 1 },
};
const [INK, TAG_HEIGHT] = ["#10161a", 15];
const SMALL = 30; // pixels. The lines of a smaller box are thin, so it is tinted too
const MANY = 100; // boxes in view, from which a moving photo gets only their tints

export const titleOfKind = (kind) => KINDS[kind].title;

/** Returns a cleared context that draws in CSS pixels, as sharply as is worth the time. */
function penFor(canvas, size) {
  const density = Math.min(devicePixelRatio, 2);
  const [width, height] = size.map((length) => Math.round(length * density));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(density, density);
  return pen;
}

function tint(pen, box, kind, opacity) {
  pen.fillStyle = `${KINDS[kind].colour}${opacity}`;
  pen.fillRect(box[0] + 1, box[1] + 1, box[2] - 2, box[3] - 2);
}

function outline(pen, [x, y, width, height], kind, thickness) {
  const { colour, dash, slashes, corner } = KINDS[kind];
  const line = (style, lineWidth, pattern) => {
    Object.assign(pen, { strokeStyle: style, lineWidth }).setLineDash(pattern);
    pen.strokeRect(x + 1, y + 1, width - 2, height - 2); // inset, so that neighbours' lines do not hide each other
  };
  line("#000a", thickness + 1.5, []);
  line(colour, thickness, dash);
  if (!slashes && !corner) return;
  const side = Math.min(width / 2, height / 2, 14);
  const [right, bottom] = [x + width - 1, y + height - 1];
  pen.beginPath();
  pen.moveTo(corner ? right - side : x + 1, bottom);
  pen.lineTo(right, corner ? bottom - side : y + 1);
  if (slashes === 2) {
    pen.moveTo(x + 1, y + 1);
    pen.lineTo(right, bottom);
  }
  if (!corner) return pen.stroke();
  pen.lineTo(right, bottom);
  Object.assign(pen, { fillStyle: colour }).fill();
}

/** Writes the box's sign and as much of its label as there is room for, or else its `tag`. */
function tag(pen, [x, y, width, height], { kind, label, tag: step }) {
  const { colour, sign } = KINDS[kind];
  if (!sign || (!step && (width < 34 || height < 34))) return;
  const room = Math.floor((width - 20) / 7);
  const text = step ? `${step}` : label && room >= 7 ? `${sign} ${label.length > room ? `${label.slice(0, room - 1)}…` : label}` : sign;
  const length = Math.min(pen.measureText(text).width, step ? Infinity : width - 8);
  Object.assign(pen, { fillStyle: colour }).fillRect(x + 1, y + 1, length + 6, TAG_HEIGHT);
  Object.assign(pen, { fillStyle: INK }).fillText(text, x + 4, y + TAG_HEIGHT - 3, length);
}

function ring(pen, [x, y, width, height], handles) {
  pen.setLineDash([]);
  for (const [strokeStyle, lineWidth] of [[INK, 6], ["#fff", 3]]) {
    Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(x - 3, y - 3, width + 6, height + 6);
  }
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: INK, lineWidth: 2 });
  for (const corner of handles ? cornersOf([x, y, width, height]) : []) {
    pen.beginPath();
    pen.arc(...corner, 8, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
}

/** Paints the marks, each `{id, box, kind, label}`. With a set of `highlighted` ids, the rest of the photo is dimmed. */
export function paint(canvas, view, { image, marks, chosen, highlighted, handles, moving }) {
  const pen = penFor(canvas, view.frame);
  const whole = view.toFrame([0, 0, ...view.size]);
  if (image) pen.drawImage(image, ...whole);
  const inFrame = ([x, y, width, height]) => x < view.frame[0] && y < view.frame[1] && x + width > 0 && y + height > 0;
  const shown = marks
    .filter(({ id }) => !highlighted || highlighted.has(id) || id === chosen)
    .map((mark) => [view.toFrame(mark.box), mark])
    .filter(([box]) => inFrame(box));
  if (highlighted) {
    Object.assign(pen, { fillStyle: "#0009" }).fillRect(...whole);
    pen.save();
    pen.beginPath();
    for (const [box] of shown) pen.rect(...box);
    pen.clip();
    if (image) pen.drawImage(image, ...whole);
    pen.restore();
  }
  const hasty = moving && shown.length > MANY;
  for (const [box, { kind, id }] of shown) {
    const small = Math.min(box[2], box[3]) < SMALL;
    if (hasty || (small && !highlighted)) tint(pen, box, kind, hasty ? "55" : "33");
    if (!hasty || !id) outline(pen, box, kind, small ? 1.25 : 2); // a box that is being drawn has no id
  }
  pen.font = "600 11px system-ui, sans-serif";
  for (const [box, mark] of hasty ? [] : shown) tag(pen, box, mark);
  for (const [box, mark] of shown) if (mark.id === chosen) ring(pen, box, handles);
}

/** Returns a small box of this kind, for a legend. */
export function swatch(kind) {
  const canvas = h("canvas.swatch", { "aria-hidden": true });
  const pen = penFor(canvas, [22, 22]);
  outline(pen, [2, 2, 18, 18], kind, 1.5);
  return canvas;
}

/** Returns what a box holds, as a square picture. `size` is the photo's, of which `image` may be a smaller copy. */
export function cutOut(image, size, [x, y, width, height], side = 96) {
  const canvas = h("canvas.picture", { "aria-hidden": true });
  const pen = penFor(canvas, [side, side]);
  const scale = side / Math.max(width, height);
  pen.translate((side - width * scale) / 2, (side - height * scale) / 2);
  pen.scale(scale, scale);
  pen.rect(0, 0, width, height);
  pen.clip();
  if (image) pen.drawImage(image, -x, -y, ...size);
  return canvas;
}

/** Draws only the lines of some marks, on a canvas that is `scale` times the photo's size. */
export function paintOutlines(canvas, size, scale, marks) {
  const pen = penFor(canvas, size.map((length) => length * scale));
  for (const { box, kind } of marks) {
    const scaled = box.map((length) => length * scale);
    for (const [colour, width, dash] of [[INK, 7, []], [KINDS[kind].colour, 4, KINDS[kind].dash.map((length) => 2 * length)]]) {
      Object.assign(pen, { strokeStyle: colour, lineWidth: width });
      pen.setLineDash(dash);
      pen.strokeRect(...scaled);
    }
  }
}
