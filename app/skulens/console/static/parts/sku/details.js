// A SKU's code, name, barcodes, labels and dates: to read, or to edit.

import { api } from "../../lib/api.js";
import { h, route, when } from "../../lib/dom.js";
import { button, deleter, field, form, input, submit, table, toast } from "../../lib/ui.js";
import { dateFields } from "./dates.js";
import { saveSku } from "./saving.js";

export const skuDetails = (sku) =>
  table(["Code", sku.sku], [...sku.aliases.map((alias) => ["Old code", alias]), ...sku.barcodes.map((barcode) => ["Barcode", barcode]), ...Object.entries(sku.labels), ["Changed", when(sku.updated_at)]]);

/** `onSaved` is given the SKU as it then is. */
export function skuEditor(sku, onSaved) {
  const labelRow = (name = "", value = "") =>
    h(".pair", h("input", { value: name, placeholder: "Label", ariaLabel: "Label" }), h("textarea", { value, rows: 1, placeholder: "Value", ariaLabel: "Value" }));
  const labels = h(".stack", Object.entries(sku.labels).map((pair) => labelRow(...pair)));
  const addLabel = () => labels.appendChild(labelRow()).firstChild.focus();

  async function save({ code, name, barcodes, active, active_from: from, active_until: until }) {
    const pairs = [...labels.children].map(({ children: [label, value] }) => [label.value.trim(), value.value]).filter(([label, value]) => label || value.trim());
    if (pairs.some(([label]) => !label)) throw new Error("A label has a value but no name. Name it, or clear its value to remove it.");
    if (new Set(pairs.map(([label]) => label)).size < pairs.length) throw new Error("Two labels have the same name.");
    const lines = barcodes.split("\n").map((line) => line.trim()).filter(Boolean);
    const edited = { sku: code, name, barcodes: lines, labels: Object.fromEntries(pairs), active: Boolean(active), active_from: from || null, active_until: until || null };
    const saved = await saveSku(sku, edited);
    if (!saved) return;
    toast(saved.isWritten ? "Saved." : "There was nothing new to save.", saved.isWritten ? "good" : "plain");
    onSaved(saved.sku);
  }

  return form(
    save,
    input("Code", "code", { value: sku.sku, required: true, maxLength: 200 }),
    input("Name", "name", { value: sku.name, required: true, maxLength: 500 }),
    field("Barcodes", h("textarea", { name: "barcodes", rows: 2, value: sku.barcodes.join("\n") }), "One on each line."),
    labels,
    h("label.check", h("input", { type: "checkbox", name: "active", checked: sku.active }), "Active: lookups may answer with it"),
    dateFields(sku),
    submit("Save", button("Add a label", addLabel)),
  );
}

/** The codes that were merged into a SKU, each with a button that frees it. */
export function oldCodes(sku, onFreed) {
  const free = async (alias) => {
    const { aliases, etag } = await api.get(route`skus/${sku.sku}`);
    await api.patch(route`skus/${sku.sku}`, { aliases: aliases.filter((each) => each !== alias) }, { headers: { "If-Match": etag } });
    onFreed();
  };
  const row = (alias) => h(".row.spread", h("span.anywhere", alias), deleter("Free", `Free the code ${alias}?`, `It stops leading to ${sku.name}, and another product can have it.`, () => free(alias), ".small"));
  return sku.aliases.length > 0 && [h("h3", "Old codes that lead here"), sku.aliases.map(row)];
}
