// The catalogue, and one SKU.

import { api, may } from "../lib/api.js";
import { counted, fill, h, route, when } from "../lib/dom.js";
import { dropZone } from "../lib/files.js";
import { badge, button, card, complain, deleter, empty, field, form, go, heading, input, link, picture, reload, select, submit, table, toast } from "../lib/ui.js";
import { chooseSku, newSku } from "../parts/choosing.js";
import { skuGrid } from "../parts/grid.js";

const KINDS = [["", "Kind not given"], ["packshot", "Packshot"], ["store", "Store photo"]];

export async function skusPage({ query }) {
  const create = async () => {
    const made = await newSku(({ sku, name }) => api.put(route`skus/${sku}`, { name }));
    if (made) go(route`#/skus/${made.sku}`);
  };
  const none = may("operator")
    ? empty("The catalogue is empty", "Start with a spreadsheet, a folder of packshots, or both. One picture of a product is enough.", link("Import products", "#/imports", ".button.primary"))
    : empty("The catalogue is empty", "Ask an operator to import your products.");
  return [heading("SKUs", may("operator") && button("New SKU", create, ".primary")), await skuGrid({ query, none })];
}

export async function skuPage({ name: code, signal }) {
  const sku = await api.get(route`skus/${code}`);
  const pictures = h(".stack");
  const refresh = async () => show(await api.get(route`skus/${code}`));
  const show = ({ references }) => {
    const none = h("p.quiet", "It has no pictures yet, so it cannot be recognised.");
    fill(pictures, h("h2", counted(references.length, "picture")), references.length ? h(".grid", references.map((each) => referenceTile(each, refresh))) : none);
  };
  const add = async (files) => {
    toast(`Adding ${counted(files.length, "picture")}…`);
    await api.upload("references", { sku: code, images: files.map(({ file }) => file) });
    toast(`Added ${counted(files.length, "picture")}.`);
    await refresh();
  };
  const remove = async () => {
    await api.delete(route`skus/${code}`);
    go("#/skus");
  };
  const adder = () => dropZone({ text: "Drop or paste more pictures here", choose: "Add pictures", accept: "image/*,.heic", multiple: true, camera: true, signal }, add);
  show(sku);
  return [
    heading(sku.name, !sku.active && badge("Not active"), may("operator") && deleter("Delete", `Delete ${sku.name}?`, "Its pictures go too, and it leaves every assortment.", remove)),
    h(".columns.details", card("Details", may("operator") ? editor(sku) : details(sku)), h(".stack", pictures, may("operator") && adder())),
  ];
}

const details = (sku) =>
  table(["Code", sku.sku], [...sku.barcodes.map((barcode) => ["Barcode", barcode]), ...Object.entries(sku.labels), ["Changed", when(sku.updated_at)]]);

function editor(sku) {
  const labelRow = (name = "", value = "") =>
    h(".pair", h("input", { value: name, placeholder: "Label", "aria-label": "Label" }), h("textarea", { value, rows: 1, placeholder: "Value", "aria-label": "Value" }));
  const labels = h(".stack", Object.entries(sku.labels).map((pair) => labelRow(...pair)));
  const save = async ({ code, name, barcodes, active }) => {
    const pairs = [...labels.children].map((row) => [...row.children].map(({ value }) => value)).filter(([label]) => label.trim());
    if (new Set(pairs.map(([label]) => label.trim())).size < pairs.length) throw new Error("Two labels have the same name.");
    const lines = barcodes.split("\n").filter((line) => line.trim());
    const saved = await api.patch(route`skus/${sku.sku}`, { sku: code, name, barcodes: lines, labels: Object.fromEntries(pairs), active: Boolean(active) });
    toast("Saved.");
    if (saved.sku === sku.sku) reload();
    else location.replace(route`#/skus/${saved.sku}`);
  };
  return form(
    save,
    input("Code", "code", { value: sku.sku, required: true }),
    input("Name", "name", { value: sku.name, required: true }),
    field("Barcodes", h("textarea", { name: "barcodes", rows: 2, value: sku.barcodes.join("\n") }), "One on each line."),
    labels,
    h("label.check", h("input", { type: "checkbox", name: "active", checked: sku.active }), "Active: lookups may answer with it"),
    submit("Save", button("Add a label", () => labels.append(labelRow()))),
  );
}

function referenceTile(reference, refresh) {
  const path = `references/${reference.id}`;
  const view = h("a", { href: `v1/${path}/thumbnail?size=1024`, target: "_blank", title: reference.filename }, picture(reference.id, reference.filename));
  if (!may("operator")) return h(".card.tile", view);
  const kind = select("kind", KINDS, reference.kind ?? "");
  Object.assign(kind, { className: "small", ariaLabel: "Kind", onchange: () => api.patch(path, { kind: kind.value || null }).catch(complain) });
  const move = async () => {
    const target = await chooseSku("Move the picture to");
    if (!target) return;
    await api.patch(path, { sku: target.sku });
    toast(`Moved to ${target.name}.`);
    await refresh();
  };
  const remove = deleter("Delete", "Delete this picture?", "Lookups stop using it at once.", () => api.delete(path).then(refresh), ".small");
  return h(".card.tile", view, kind, h(".row.spread", button("Move", move, ".small"), remove));
}
