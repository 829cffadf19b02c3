// Making two SKUs one.

import { api } from "../lib/api.js";
import { counted, h, number } from "../lib/dom.js";
import { button, card, dialog, form, picture, reload, submit, toast } from "../lib/ui.js";
import { skuLink } from "./choosing.js";

const REASONS = { same_barcode: "the same barcode", same_picture: "the same picture", similar_code: "nearly the same code" };

const about = (sku) => h("small", `${sku.sku} · ${counted(sku.reference_count, "picture")}`);

/** Asks which of two SKUs stays, and merges the other into it. Resolves to the one that stays, or to null. */
export async function mergeSkus(preferred, other) {
  const choice = (sku, value) =>
    h("label.candidate", picture(sku.cover), h("div", h("div", sku.name), about(sku)), h("input", { type: "radio", name: "stays", value, checked: sku === preferred }));
  const send = ({ stays }) => {
    const [into, from] = stays === "preferred" ? [preferred, other] : [other, preferred];
    return api.post("merges", { from: from.sku, into: into.sku });
  };
  const consequence = "It keeps its name, and gets the other's pictures, barcodes, assortments, planograms and scans. The other code will lead to it. You can undo this in its history.";
  const merged = await dialog("Which one stays?", (close, cancel) =>
    form((fields) => send(fields).then(close), choice(preferred, "preferred"), choice(other, "other"), h("p.quiet", consequence), submit("Merge", cancel)),
  );
  if (merged) toast(merged.change ? `Merged into ${merged.name}.` : `They had been merged into ${merged.name} already.`);
  return merged;
}

/** The pairs in the catalogue's health that seem to be one product. */
export function suggestedMerges({ merges, merge_count: count }) {
  const side = (sku) => h(".candidate", picture(sku.cover), h("div", h("div", skuLink(sku)), about(sku)));
  const pair = ({ from, into, reasons }) => {
    const merge = async () => (await mergeSkus(into, from)) && reload();
    const why = h("small", `They have ${new Intl.ListFormat("en").format(reasons.map((reason) => REASONS[reason]))}.`);
    return h(".change", h(".fields", side(into), side(from)), h(".row.spread", why, button("Merge…", merge, ".small")));
  };
  const advice = `A product under two codes makes every lookup of it unsure.${count > merges.length ? ` These are the first ${number(merges.length)}.` : ""}`;
  return count > 0 && card(`Perhaps one product: ${counted(count, "pair")}`, h("p.quiet", advice), h(".scroll.tall", merges.map(pair)));
}
