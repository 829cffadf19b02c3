// The offer to apply a correction to the boxes that look like the corrected one.

import { api } from "../../lib/api.js";
import { counted, fill, h, route } from "../../lib/dom.js";
import { button } from "../../lib/ui.js";
import { nameOf } from "./edits.js";

/** Resolves to the items that look like `item`, the most alike first, without those that have its answer for sure already. */
export async function findLookalikes(scan, item) {
  const { items: ids } = await api.get(route`scans/${scan.id}/items/${item.id}/lookalikes`);
  const byId = new Map(scan.items.map((each) => [each.id, each]));
  const agrees = ({ sku, corrected, status }) => sku === item.sku && (corrected || status !== "ambiguous");
  return ids.map((id) => byId.get(id)).filter((other) => other && !agrees(other));
}

/** Returns the offer's element and its `ticked()` ids. A box that a person has set starts unticked. */
export function lookalikeOffer(item, others, { cutOut, onTick, onApply, onDecline }) {
  const ticks = others.map(({ corrected }) => h("input", { type: "checkbox", checked: !corrected }));
  const ticked = () => others.filter((_, i) => ticks[i].checked).map(({ id }) => id);
  const apply = h("button.primary", { type: "button", onclick: () => onApply(ticked()) });
  const showCount = () => {
    fill(apply, `Apply to ${counted(ticked().length, "box", "boxes")}`);
    apply.disabled = !ticked().length;
  };
  const tile = (other, i) => h("label.tile.lookalike", { title: nameOf(other) }, cutOut(other.box), ticks[i], h("small", nameOf(other)));
  const question = `${counted(others.length, "other box looks", "other boxes look")} like it. ${item.sku === null ? "Untick any that is one of ours." : "Untick any that is another product."}`;
  const element = h(".stack.offer", { role: "group", ariaLabel: "Look-alikes" }, h("p", question), h(".lookalikes", others.map(tile)), h(".row", apply, button("Only this one", onDecline)));
  element.onchange = () => {
    showCount();
    onTick();
  };
  showCount();
  return { element, ticked };
}
