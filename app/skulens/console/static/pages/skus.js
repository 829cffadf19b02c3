// The catalogue, and one SKU.

import { api, may } from "../lib/api.js";
import { counted, fill, h, route } from "../lib/dom.js";
import { button, card, deleter, empty, go, heading, link, reload, toast } from "../lib/ui.js";
import { historyList } from "../parts/changes.js";
import { chooseSku, newSku } from "../parts/choosing.js";
import { skuGrid } from "../parts/grid.js";
import { mergeSkus } from "../parts/merging.js";
import { activeBadge } from "../parts/sku/dates.js";
import { oldCodes, skuDetails, skuEditor } from "../parts/sku/details.js";
import { pictureAdder, pictureTile } from "../parts/sku/pictures.js";

export async function skusPage({ query }) {
  const create = async () => {
    const made = await newSku(({ sku, name }) => api.put(route`skus/${sku}`, { name }, { headers: { "If-None-Match": "*" } }));
    if (made) go(route`#/skus/${made.sku}`);
  };
  const none = may("operator")
    ? empty("The catalogue is empty", "Start with a spreadsheet, a folder of packshots, or both. One picture of a product is enough.", link("Import products", "#/imports", ".button.primary"))
    : empty("The catalogue is empty", "Ask an operator to import your products.");
  return [heading("SKUs", may("operator") && button("New SKU", create, ".primary")), await skuGrid({ query, none })];
}

/** A SKU that has been deleted or renamed is shown by its history, from which it can be brought back. */
async function formerSku(code, error) {
  if (error.code !== "sku_not_found" || !may("operator")) throw error;
  if (!(await api.get("changes", { sku: code, limit: 1 })).items.length) throw error;
  return [heading(code), h("p.notice", "No SKU has this code now."), card("History", await historyList({ sku: code }))];
}

export async function skuPage({ name: code, signal }) {
  const sku = await api.get(route`skus/${code}`).catch((error) => error);
  if (sku instanceof Error) return formerSku(code, sku);
  const path = route`skus/${sku.sku}`;
  const [pictures, history] = [h(".stack"), h("div")];
  const showAgain = (now) => (now.sku === code ? reload() : location.replace(route`#/skus/${now.sku}`));
  const onUndone = (undo) => showAgain(undo.sku === sku.sku || undo.before?.sku === sku.sku ? undo : sku);

  /** Leaves the form as it is, since a person may be typing there. */
  async function show({ references }) {
    const none = h("p.quiet", "It has no pictures yet, so it cannot be recognised.");
    fill(pictures, h("h2", counted(references.length, "picture")), references.length ? h(".grid", references.map((each) => pictureTile(each, refresh))) : none);
    if (may("operator")) fill(history, await historyList({ sku: sku.sku, limit: 10 }, "The history holds no change to it.", onUndone));
  }
  const refresh = async () => show(await api.get(path));

  async function merge() {
    const other = await chooseSku(`Which SKU is the same product as ${sku.name}?`, { except: sku.sku, inactive: true });
    const merged = other && (await mergeSkus(sku, other));
    if (merged) showAgain(merged);
  }

  async function remove() {
    await api.delete(path);
    toast(`${sku.name} is deleted.`);
    go("#/skus");
  }

  await show(sku);
  const led = sku.sku !== code && h("p.notice", `The code ${code} was merged into this SKU.`);
  if (!may("operator")) return [heading(sku.name, activeBadge(sku)), led, h(".columns.details", card("Details", skuDetails(sku)), pictures)];
  const consequence = "Its pictures go too, and it leaves every assortment. You can undo this in the history.";
  return [
    heading(sku.name, activeBadge(sku), button("Merge…", merge), deleter("Delete", `Delete ${sku.name}?`, consequence, remove)),
    led,
    h(".columns.details", card("Details", skuEditor(sku, showAgain), oldCodes(sku, () => showAgain(sku))), h(".stack", pictures, pictureAdder(sku.sku, signal, refresh), card("History", history))),
  ];
}
