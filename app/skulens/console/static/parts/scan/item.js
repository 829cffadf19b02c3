// One box of a scan, and the ways to put it right.

import { h, percent } from "../../lib/dom.js";
import { badge, button, picture } from "../../lib/ui.js";
import { chooseSku } from "../choosing.js";
import { titleOfKind } from "../photo/paint.js";
import { nameOf } from "./edits.js";

const TONES = { match: "good", corrected: "good", ambiguous: "warn", misplaced: "bad" };

export function titleOfMark({ item, gap }) {
  if (gap) return `Gap in row ${gap.row}`;
  return item ? `Row ${item.row}, no. ${item.position}` : "New box";
}

/** `actions` has those that are allowed of `name(sku or null)`, `register`, `adjust`, `remove` and `fillGap`. */
export function itemView({ item, gap, kind }, { crop, offer, actions }) {
  if (gap) return [h("p.quiet", "There is room for a product here, and none was found."), actions.fillGap && h(".row", button("There is a product here", actions.fillGap))];
  const state = kind === "waiting" ? badge("Not saved yet") : badge(titleOfKind(kind), TONES[kind]);
  const about = h(".current", crop, h("div", h("strong", item ? nameOf(item) : "To be recognised"), h(".row", state, kind === "misplaced" && item.status === "ambiguous" && badge("Unsure", "warn"), item?.sku && h("small", item.sku))));
  if (!item) return about;

  const candidate = ({ sku, name, confidence, reference }) =>
    h(
      "button.candidate.choice",
      { type: "button", disabled: !actions.name, "aria-pressed": item.corrected && sku === item.sku, onclick: () => actions.name(sku) },
      picture(reference),
      h("span", h("span.name", name), h("small", sku)),
      h("span.quiet", percent(confidence, 0)),
    );
  const search = async () => {
    const found = await chooseSku("Which product is it?");
    if (found) actions.name(found.sku);
  };
  return [
    about,
    item.reason && !item.corrected && h("p.quiet", item.reason.detail),
    offer,
    item.matches.length > 0 && h(".counts", h("small", actions.name ? "Which product is it?" : "The nearest products"), item.matches.map(candidate)),
    h(
      ".actions",
      actions.name && [button("Search…", search), button("Not one of ours", () => actions.name(null))],
      actions.register && button("New product…", actions.register),
      actions.adjust && button("Move or resize", actions.adjust),
      actions.remove && button("Remove the box", actions.remove, ".danger"),
    ),
  ];
}
