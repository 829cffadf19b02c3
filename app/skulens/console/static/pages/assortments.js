// What each store or shelf carries.

import { api, may } from "../lib/api.js";
import { counted, h, number, route } from "../lib/dom.js";
import { paged } from "../lib/lists.js";
import { button, card, deleter, dialog, empty, field, form, go, heading, input, link, reload, submit, table, toast } from "../lib/ui.js";
import { chooseSku } from "../parts/choosing.js";
import { skuGrid } from "../parts/grid.js";

const codesField = (required) => field("SKU codes or barcodes", h("textarea", { name: "codes", rows: 8, required }), "One on each line. You can paste a column from a spreadsheet.");
const nameField = (value) => input("Name", "name", { required: true, maxLength: 200, value });
const lines = (text) => text.split("\n").filter((line) => line.trim());

export async function assortmentsPage() {
  const save = async ({ name, codes }) => {
    if ((await api.all("assortments")).some((each) => each.name === name.trim().normalize())) throw new Error("That name is taken.");
    return api.put(route`assortments/${name}`, { skus: lines(codes) });
  };
  const create = async () => {
    const made = await dialog("New assortment", (close, cancel) => form((fields) => save(fields).then(close), nameField(), codesField(false), submit("Create", cancel)));
    if (made) go(route`#/assortments/${made.name}`);
  };
  const list = (all) => {
    const advice = "An assortment is what one store or shelf carries. A lookup within one is surer, and finds misplaced products.";
    if (!all.length) return empty("There are no assortments", `${advice} ${may("operator") ? "Make one here, or import a table with an assortment column." : "An operator can make one."}`);
    return card(null, table(["Name", "SKUs"], all.map(({ name, sku_count }) => [link(name, route`#/assortments/${name}`), number(sku_count)])));
  };
  return [heading("Assortments", may("operator") && button("New assortment", create, ".primary")), await paged("assortments", {}, list)];
}

export async function assortmentPage({ name, query }) {
  const path = route`assortments/${name}`;
  const { sku_count: count } = await api.get(path);
  const change = async (body) => {
    const { sku_count: now } = await api.patch(path, body);
    toast(`It ${now === count ? "still" : "now"} holds ${counted(now, "SKU")}.`, now === count ? "plain" : "good");
    reload();
  };
  const addOne = async () => {
    const sku = await chooseSku("Add a SKU");
    if (sku) await change({ add: [sku.sku] });
  };
  const addMany = () => dialog("Add SKUs", (close, cancel) => form(({ codes }) => change({ add: lines(codes) }).then(close), codesField(true), submit("Add", cancel)));
  const rename = async () => {
    const renamed = await dialog("Rename the assortment", (close, cancel) => form((body) => api.patch(path, body).then(close), nameField(name), submit("Rename", cancel)));
    if (renamed) location.replace(route`#/assortments/${renamed.name}`);
  };
  const remove = deleter("Delete", `Delete ${name}?`, "Its SKUs stay in the catalogue. You can undo this in the history.", () => api.delete(path).then(() => go("#/assortments")));
  const takeOut = (sku) => deleter("Take out", `Take ${sku.name} out of ${name}?`, "It stays in the catalogue.", () => change({ remove: [sku.sku] }), ".small");
  return [
    heading(`${name}: ${counted(count, "SKU")}`, may("operator") && [button("Add a SKU", addOne), button("Paste codes", addMany), button("Rename", rename), remove]),
    await skuGrid({ query, assortment: name, action: may("operator") && takeOut, none: empty("It is empty", "Add the SKUs that this store or shelf carries.") }),
  ];
}
