// Changes to the catalogue, each as old and new: those in history, and those that an import lists.

import { api } from "../lib/api.js";
import { counted, h, number, route, when } from "../lib/dom.js";
import { paged } from "../lib/lists.js";
import { capitalised } from "../lib/words.js";
import { badge, button, link, reload, toast } from "../lib/ui.js";

const MAX_LINES = 5; // of one change, before the rest is folded away

const ACTIONS = {
  "sku.created": "New SKU",
  "sku.changed": "Changed",
  "sku.deleted": "Deleted",
  "sku.merged": "Merged",
  "reference.added": "Pictures added",
  "reference.changed": "Picture changed",
  "reference.deleted": "Picture deleted",
  "assortment.created": "New assortment",
  "assortment.changed": "Assortment changed",
  "assortment.deleted": "Assortment deleted",
  undo: "Undo",
};

/** A dry run's pictures are not stored, so only a change that was made shows them. */
function differenceLine({ field, old, new: next, picture }, isMade) {
  const thumbnail = picture && isMade && h("img.picture", { loading: "lazy", alt: "", src: `v1/pictures/${picture}/thumbnail?size=96` });
  const values = [old !== null && h("del", old), old !== null && next !== null && " → ", next !== null && h("ins", next)];
  return h("li", h("span.quiet", capitalised(field)), h("span.values", thumbnail, h("span", values, next === null && h("small", " removed"))));
}

function subjectOf({ id, sku, assortment, after }) {
  const name = sku ?? assortment;
  if (!id || !after) return h("strong", name);
  return link(h("strong", name), sku ? route`#/skus/${sku}` : route`#/assortments/${assortment}`);
}

/** Returns one change. `aside` follows its title, and `action` stands at the right. */
export function changeView(change, aside, action) {
  const lines = change.differences.map((each) => differenceLine(each, Boolean(change.id)));
  const folded = lines.splice(lines.length > MAX_LINES + 1 ? MAX_LINES : lines.length);
  const omitted = change.omitted > 0 && h("small", `And ${number(change.omitted)} more, not listed.`);
  return h(
    "article.change",
    h(".about", h("div", subjectOf(change), " ", badge(ACTIONS[change.action] + (change.undoes && !change.after ? ": deleted" : ""), change.after ? "" : "bad"), aside), action),
    h("ul", lines),
    folded.length ? h("details", h("summary", `${number(folded.length + change.omitted)} more`), h("ul", folded), omitted) : omitted,
  );
}

/** Undoes a change, and resolves to the change that this makes. */
export const undoChange = (id) => api.post(route`changes/${id}/undo`);

/** Resolves to the changes that pass `query`, each with who made it and a button that undoes it. */
export function historyList(query, none, onUndone = reload) {
  const entry = (change) => {
    const undo = async () => {
      const made = await undoChange(change.id);
      toast(`The change to ${made.sku ?? made.assortment} is undone.`);
      await onUndone(made);
    };
    const job = change.job && [", in ", link(change.undoes ? "the undo of an import" : "an import", route`#/history?job=${change.job}`)];
    const author = h("div", h("small", when(change.at), change.key && ` by ${change.key}`, job));
    return changeView(change, author, change.undone_by ? badge("Undone") : button(change.undoes ? "Take back" : "Undo", undo, ".small"));
  };
  return paged("changes", { limit: 20, ...query }, (changes) => (changes.length ? h("div", changes.map(entry)) : h("p.quiet", none)));
}

/** The changes in the result of an import or its undo. A result from before there was a history has none. */
export function listedChanges({ id, outputs, result: { changes, change_count: count, dry_run: isDry } }) {
  if (!changes) return null;
  if (!count) return h("p", isDry ? "It would change nothing." : "It changed nothing.");
  const all = isDry ? outputs.includes("changes") && link("Download as CSV", `v1/jobs/${id}/changes`) : link("See them in the history", route`#/history?job=${id}`);
  const order = count > changes.length && h("small", `These are the first ${number(changes.length)}. What overwrites something comes before what is new.`);
  const list = h(".scroll.tall", { tabIndex: 0, role: "group", ariaLabel: "Changes" }, changes.map((change) => changeView(change)));
  return [h(".row.spread", h("h2", `${isDry ? "It would make" : "It made"} ${counted(count, "change")}`), all), order, list];
}
