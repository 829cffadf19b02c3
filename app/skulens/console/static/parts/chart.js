// One figure over a run's epochs.

import { h } from "../lib/dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [420, 190, 46, 14, 10, 24];

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function curve(title, hint, values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const x = (i) => LEFT + (i / Math.max(values.length - 1, 1)) * (WIDTH - LEFT - RIGHT);
  const y = (value) => HEIGHT - BOTTOM - (high > low ? (value - low) / (high - low) : 0.5) * (HEIGHT - TOP - BOTTOM);
  const levels = [...new Set([low, (low + high) / 2, high])].flatMap((value) => [
    svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, value.toPrecision(3)),
  ]);
  const last = values.length - 1;
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}, from ${values[0].toPrecision(3)} to ${values[last].toPrecision(3)}` },
    ...levels,
    svg("text", { x: LEFT, y: HEIGHT - 4 }, "Epoch 1"),
    svg("text", { x: WIDTH - RIGHT, y: HEIGHT - 4, "text-anchor": "end" }, last ? `${last + 1}` : ""),
    svg("polyline", { points: values.map((value, i) => `${x(i)},${y(value)}`).join(" ") }),
    svg("circle", { cx: x(last), cy: y(values[last]), r: 3.5 }),
  );
  return h("figure.chart", h("figcaption", h("strong", title), " ", h("small", hint)), chart);
}
