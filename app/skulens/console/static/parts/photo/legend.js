// What the lines of the boxes mean.

import { h } from "../../lib/dom.js";
import { swatch, titleOfKind } from "./paint.js";

const ORDER = ["match", "corrected", "ambiguous", "unknown", "misplaced", "gap", "fill", "move", "remove", "check", "waiting", "error"];

/** Lists the kinds that the marks have. With `toggle(kind, ...children)`, each entry is the button that it returns. */
export function legend(marks, toggle = (_, ...children) => h("span", children)) {
  const kinds = ORDER.filter((kind) => marks.some((mark) => mark.kind === kind));
  return h(".legend", { role: "group", ariaLabel: "Legend" }, kinds.map((kind) => toggle(kind, swatch(kind), titleOfKind(kind))));
}
