// The facings of the boxes that were drawn, and why any is not counted.

import { counted, h, number } from "../../lib/dom.js";
import { card, table } from "../../lib/ui.js";
import { skuLink } from "../choosing.js";

/** Each reason, for one box and for several. */
const REASONS = {
  ambiguous: ["is unsure. Choose it, and see which product it may be.", "are unsure. Choose one, and see which product it may be."],
  unknown: ["looks like none of your products.", "look like none of your products."],
  alone: ["has nothing to be compared with: no product has a picture yet.", "have nothing to be compared with: no product has a picture yet."],
  error: ["could not be looked up. Choose it to see why.", "could not be looked up. Choose one to see why."],
  waiting: ["is being looked up.", "are being looked up."],
};

export const skuOf = (item) => item.told ?? (item.result?.status === "match" ? item.result.matches[0] : null);

function reasonOf({ result }) {
  if (!result) return "waiting";
  return result.status === "unknown" && !result.matches.length ? "alone" : result.status;
}

export function facings(items) {
  const [sure, open] = [items.filter(skuOf), items.filter((item) => !skuOf(item))];
  const groups = [...Map.groupBy(sure, (item) => skuOf(item).sku).values()].sort((a, b) => b.length - a.length);
  const rows = groups.map((own) => [skuLink(skuOf(own[0])), skuOf(own[0]).sku, number(own.length)]);
  const reasons = [...Map.groupBy(open, reasonOf)].map(([reason, { length }]) => h("li", `${number(length)} ${REASONS[reason][length === 1 ? 0 : 1]}`));
  return card(
    "Facings",
    h("p", `Counted: ${number(sure.length)} of ${counted(items.length, "box", "boxes")}.`, open.length > 0 && " A box counts once it is a match, or a person has named it."),
    open.length > 0 && h("ul.quiet", reasons),
    rows.length > 0 && table(["Product", "SKU", "Facings"], rows),
  );
}
