// The fields that name a store and a shelf.

import { h } from "../../lib/dom.js";
import { field } from "../../lib/ui.js";

const LABELS = { store: "Store", shelf: "Shelf" };

/** Returns the `store` and `shelf` inputs and their `fields`. They suggest the names that these scans have. */
export function placeFields(scans, values, options = {}) {
  const inputs = {};
  const fields = Object.entries(LABELS).map(([name, label]) => {
    inputs[name] = h("input", { name, value: values[name], list: `${name}-names`, autocomplete: "off", maxLength: 200, ...options });
    const names = [...new Set(scans.map((scan) => scan[name]).filter(Boolean))];
    return h("div", field(label, inputs[name]), h("datalist", { id: `${name}-names` }, names.map((value) => h("option", { value }))));
  });
  return { ...inputs, fields };
}
