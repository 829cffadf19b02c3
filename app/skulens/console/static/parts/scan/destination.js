// The fields of a new scan: its store and shelf, and what it is checked against.

import { api } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { field, select } from "../../lib/ui.js";
import { placeFields } from "./places.js";

const CHECKS = {
  planogram: ["Planogram", "With one, the scan lists what to fill, move and remove."],
  assortment: ["Assortment", "With one, the scan also says what is missing or misplaced."],
};

const keyOf = (name) => name.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();

/** Resolves to the fields' `element`, and `values()`. A shelf that is set up shows what it has in place of a choice. */
export async function destination(remembered) {
  const [{ items: recent }, { items: some }, ...lists] = await Promise.all([api.get("scans", { limit: 100 }), api.get("shelves", { limit: 1000 }), api.all("planograms"), api.all("assortments")]);
  const { store, shelf, fields } = placeFields([...recent, ...some], remembered);
  const choices = Object.entries(CHECKS).map(([kind, [label, hint]], i) => {
    const names = lists[i].map(({ name }) => name);
    const control = select(kind, [["", "None"], ...names], names.includes(remembered[kind]) ? remembered[kind] : "");
    return { kind, control, element: field(label, control, hint), isUseless: !names.length };
  });
  const note = h("small.whole");
  let own = {};

  async function showOwn() {
    const names = () => `${keyOf(store.value)}\t${keyOf(shelf.value)}`;
    const asked = names();
    const { items } = store.value.trim() && shelf.value.trim() && some.length ? await api.get("shelves", { store: store.value, limit: 1000 }).catch(() => ({ items: some })) : { items: [] };
    if (asked !== names()) return;
    own = items.find((each) => `${keyOf(each.store)}\t${keyOf(each.shelf)}` === asked) ?? {};
    for (const { kind, element, isUseless } of choices) element.hidden = isUseless || Boolean(own[kind]);
    const known = Object.keys(CHECKS).filter((kind) => own[kind]).map((kind) => `the ${kind} ${own[kind]}`);
    fill(note, known.length > 0 && `This shelf is checked against ${known.join(" and ")}.`);
  }

  await showOwn();
  store.oninput = shelf.oninput = showOwn;
  const values = () => ({ store: store.value.trim(), shelf: shelf.value.trim(), ...Object.fromEntries(choices.map(({ kind, control }) => [kind, own[kind] ? "" : control.value])) });
  return { element: h("fieldset.places", fields, note, choices.map(({ element }) => element)), values };
}
