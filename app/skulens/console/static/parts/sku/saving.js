// Saving what one person has changed of a SKU, without overwriting what another has changed meanwhile.

import { api } from "../../lib/api.js";
import { h, route } from "../../lib/dom.js";
import { button, dialog, table } from "../../lib/ui.js";
import { DATES, dayOf } from "./dates.js";

const LABEL = "Label ";
const FIELDS = { Code: "sku", Name: "name", Barcodes: "barcodes", Active: "active", [DATES.active_from]: "active_from", [DATES.active_until]: "active_until" };

/** Returns a SKU's values as texts, by what a person calls them. Each label is a value of its own. */
function textsOf(sku) {
  const labels = Object.entries(sku.labels).map(([name, value]) => [LABEL + name, value.replaceAll(/\r\n?/g, "\n")]); // as a text area has it
  const dates = Object.entries(DATES).map(([name, title]) => [title, dayOf(sku[name])]);
  return new Map([["Code", sku.sku], ["Name", sku.name], ["Barcodes", sku.barcodes.join(", ")], ["Active", sku.active ? "yes" : "no"], ...dates, ...labels]);
}

function differing(first, second) {
  const [a, b] = [textsOf(first), textsOf(second)];
  return [...new Set([...a.keys(), ...b.keys()])].filter((title) => a.get(title) !== b.get(title));
}

/** Returns the body that gives `current` these values of `edited`. */
function bodyOf(titles, edited, current) {
  const [body, labels] = [{}, new Map(Object.entries(current.labels))];
  for (const title of titles) {
    const name = title.slice(LABEL.length);
    if (title in FIELDS) body[FIELDS[title]] = edited[FIELDS[title]];
    else if (Object.hasOwn(edited.labels, name)) labels.set(name, edited.labels[name]);
    else labels.delete(name);
  }
  return titles.some((title) => title.startsWith(LABEL)) ? { ...body, labels: Object.fromEntries(labels) } : body;
}

/** Resolves to "mine" or "theirs", or to null. */
function askWhose(titles, edited, current) {
  const [mine, theirs] = [textsOf(edited), textsOf(current)];
  const rows = titles.map((title) => [title, theirs.get(title) || "None", mine.get(title) || "None"]);
  return dialog("Someone has changed this meanwhile", (close, cancel) => [
    table(["What", "Theirs", "Yours"], rows),
    h("p.quiet", "Your other changes are saved either way."),
    h(".row", button("Keep theirs", () => close("theirs")), button("Save mine", () => close("mine")), cancel),
  ]);
}

/** Saves what differs between `opened` and `edited`. Resolves to the SKU and whether it was written, or to null if the person backs out. */
export async function saveSku(opened, edited) {
  const path = route`skus/${opened.sku}`;
  let [known, titles] = [opened, differing(opened, edited)];
  for (;;) {
    try {
      const sku = await api.patch(path, bodyOf(titles, edited, known), { headers: { "If-Match": known.etag } });
      return { sku, isWritten: sku.etag !== known.etag };
    } catch (error) {
      if (error.code !== "changed_since") throw error;
    }
    const current = await api.get(path);
    const [theirs, unlike] = [differing(known, current), differing(edited, current)];
    const clashes = titles.filter((title) => theirs.includes(title) && unlike.includes(title));
    const whose = clashes.length ? await askWhose(clashes, edited, current) : "mine";
    if (!whose) return null;
    [known, titles] = [current, titles.filter((title) => whose === "mine" || !clashes.includes(title))];
  }
}
