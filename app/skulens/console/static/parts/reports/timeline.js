// A report's figures over time. Each point is a link to the shelves that it rests on.

import { counted, h } from "../../lib/dom.js";
import { svg } from "../chart.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [220, 46, 28, 12, 26];
const DASHES = ["", "7 4", "2 4", "10 3 2 3", "4 2"]; // so that no line is told from another by colour alone
const STEPS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5];

export const dayOf = (date) => new Date(date).toLocaleDateString([], { day: "numeric", month: "short", timeZone: "UTC" });

/** `shown(value)` gives a value's text, and `addressOf(series, point)` where a point leads. */
export function timeline(series, { shown, addressOf, isCount }) {
  const values = series.flatMap(({ points }) => points.map(({ value }) => value)).filter((value) => value !== null);
  if (!values.length) return null;
  const width = Math.min(innerWidth - 60, 900);
  const highest = Math.max(...values);
  const step = STEPS.find((each) => 4 * each >= highest && (!isCount || each >= 1)) ?? Math.ceil(highest / 4);
  const levels = Array.from({ length: Math.max(Math.ceil(highest / step), 1) + 1 }, (_, i) => i * step);
  const { points } = series[0];
  const x = (i) => LEFT + (points.length > 1 ? i / (points.length - 1) : 0.5) * (width - LEFT - RIGHT);
  const y = (value) => HEIGHT - BOTTOM - (value / levels.at(-1)) * (HEIGHT - TOP - BOTTOM);
  const every = Math.ceil((70 * points.length) / width);

  const line = (each, number) => {
    const known = each.points.map((point, i) => ({ ...point, i })).filter(({ value }) => value !== null);
    const dot = (point) => {
      const text = `${each.name}, ${dayOf(point.from)} to ${dayOf(point.to)}: ${shown(point.value)}, from ${counted(point.shelves, "shelf", "shelves")}`;
      return svg("a", { href: addressOf(each, point), "aria-label": text }, svg("title", {}, text), svg("circle", { cx: x(point.i), cy: y(point.value), r: 4 }));
    };
    const path = svg("polyline", { points: known.map(({ i, value }) => `${x(i)},${y(value)}`).join(" "), "stroke-dasharray": DASHES[number] });
    return svg("g", { class: `series-${number}` }, path, ...known.map(dot));
  };
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, width, role: "group", "aria-label": "Over time" },
    ...levels.flatMap((value) => [svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }), svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, shown(value, [0.005, 0.025].includes(step) ? 1 : 0))]),
    ...points.flatMap((point, i) => (i % every ? [] : svg("text", { x: x(i), y: HEIGHT - 6, "text-anchor": "middle" }, dayOf(point.from)))),
    ...series.map(line),
  );
  const entry = ({ name }, number) => h("span", svg("svg", { class: `series-${number}`, width: 26, height: 8, "aria-hidden": true }, svg("polyline", { points: "0,4 26,4", "stroke-dasharray": DASHES[number] })), name);
  return h("figure.chart.timeline", chart, h("figcaption.legend", series[1] || series[0].group ? series.map(entry) : h("small", series[0].name)));
}
