// Who changed what in the catalogue, and undoing it.

import { h } from "../lib/dom.js";
import { card, form, go, heading, input, link, submit } from "../lib/ui.js";
import { historyList } from "../parts/changes.js";
import { importUndoer } from "../parts/imported.js";

export async function historyPage({ query }) {
  const [sku, key, job] = ["sku", "key", "job"].map((name) => query.get(name)?.trim());
  const show = (fields) => go(`#/history?${new URLSearchParams(Object.entries({ ...fields, job }).filter(([, value]) => value?.trim()))}`);
  const filters = h(".fields.with-button", input("SKU's code", "sku", { value: sku, maxLength: 200 }), input("Key's name", "key", { value: key, maxLength: 500 }), submit("Show"));
  const isFiltered = sku || key || job;
  const none = isFiltered ? "The history holds no such change." : "The history is empty. Each change to the catalogue appears here, and can be undone.";
  const [changes, undoer] = await Promise.all([historyList({ sku, key, job }, none), job && importUndoer(job)]);
  return [heading(job ? "History of one import" : "History", undoer, isFiltered && link("Show everything", "#/history", ".button")), form(show, filters), card(null, changes)];
}
