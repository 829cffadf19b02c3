// The corrections that a person can make to a scan, and how its boxes look while those are on their way.

import { may } from "../../lib/api.js";
import { route } from "../../lib/dom.js";
import { queueEdit, unsavedEdits } from "./outbox.js";
import { boxOf } from "./photo.js";

/** Whether this key is kept from changing a scan, as a change would undo what an operator has vouched for. */
export const isLocked = (scan) => Boolean(scan.confirmed_at) && !may("operator");

/** Returns the edits of one scan. Each names the `items` that it changes. */
export function editsOf({ id: scan, panorama }) {
  const at = (box) => (panorama ? { panorama_box: box } : { box });
  const queue = (method, path, body, items = []) => queueEdit({ scan, method, path, body, items });
  const ofItem = (method, { id }, body) => queue(method, route`items/${id}`, body, [id]);
  return {
    add: (box) => queue("POST", "items", at(box)),
    restore: ({ box, sku, corrected }) => queue("POST", "items", corrected ? { ...at(box), sku } : at(box)),
    move: (item, box) => ofItem("PATCH", item, at(box)),
    remove: (item) => ofItem("DELETE", item),
    name: (item, sku) => ofItem("PATCH", item, { sku }),
    nameAll: (items, sku) => queue("PATCH", "items", { items, sku }, items),
  };
}

export function kindOf(item) {
  if (item.misplaced) return "misplaced";
  if (item.sku === null) return "unknown";
  return item.corrected ? "corrected" : item.status;
}

export const nameOf = (item) => item.name ?? (item.corrected ? "Not one of ours" : "Unknown product");

/** Returns a mark for each item and gap. Unsaved edits show at once, as waiting; a new box goes by its edit's key. */
export function marksOf(scan) {
  const marks = new Map(scan.items.map((item) => [item.id, { id: item.id, box: item.box, kind: kindOf(item), label: item.name, item }]));
  for (const { method, body, items, key } of unsavedEdits(scan.id)) {
    if (method === "POST") marks.set(key, { id: key, box: boxOf(body), kind: "waiting" });
    for (const id of items.filter((each) => marks.has(each))) {
      if (method === "DELETE") marks.delete(id);
      else Object.assign(marks.get(id), { kind: "waiting", box: boxOf(body) ?? marks.get(id).box });
    }
  }
  return [...marks.values(), ...scan.gaps.map((gap) => ({ id: `gap ${gap.box}`, box: gap.box, kind: "gap", label: "Gap", gap }))];
}
