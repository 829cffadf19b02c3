// Stores' shelves, and the planogram and the assortment that each remembers.

import { api, may } from "../lib/api.js";
import { h, route } from "../lib/dom.js";
import { paged } from "../lib/lists.js";
import { button, card, deleter, dialog, empty, field, form, heading, link, reload, select, submit, table } from "../lib/ui.js";
import { placeFields } from "../parts/scan/places.js";

export async function shelvesPage() {
  const row = (each) => {
    const { store, shelf, planogram, assortment } = each;
    const remove = () => api.delete(`shelves?${new URLSearchParams({ store, shelf })}`).then(reload);
    const buttons = may("operator") && h(".row", button("Change", () => edit(each)), deleter("Remove", `Remove ${store} · ${shelf}?`, "Its scans stay.", remove));
    return [store, shelf, planogram && link(planogram, route`#/planograms/${planogram}`), assortment && link(assortment, route`#/assortments/${assortment}`), buttons];
  };
  const advice = "Give a store's shelf its planogram and its assortment, and whoever scans it need name only the shelf.";
  const list = (all) => (all.length ? card(null, table(["Store", "Shelf", "Planogram", "Assortment", ""], all.map(row))) : empty("No shelf is set up", advice));
  return [heading("Shelves", may("operator") && button("Set up a shelf", () => edit({}), ".primary")), await paged("shelves", {}, list)];
}

async function edit(old) {
  const [planograms, assortments, { items: recent }] = await Promise.all([api.all("planograms"), api.all("assortments"), api.get("scans", { limit: 100 })]);
  const { fields } = placeFields(recent, old, { required: true, readOnly: Boolean(old.store) });
  const choice = (label, name, all) => field(label, select(name, [["", "None"], ...all.map((each) => each.name)], old[name] ?? ""));
  const save = ({ store, shelf, planogram, assortment }) => api.put("shelves", { store, shelf, planogram: planogram || null, assortment: assortment || null });
  const choices = [choice("Planogram", "planogram", planograms), choice("Assortment", "assortment", assortments)];
  if (await dialog(old.store ? "Change the shelf" : "Set up a shelf", (close, cancel) => form((values) => save(values).then(close), fields, choices, submit("Save", cancel)))) reload();
}
