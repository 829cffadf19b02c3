// Saying which SKU something is: one of the candidates, any other, or a new one.

import { api } from "../lib/api.js";
import { fill, h, percent, route } from "../lib/dom.js";
import { searching } from "../lib/lists.js";
import { dialog, form, input, link, picture, submit } from "../lib/ui.js";
import { activeBadge, hasEnded } from "./sku/dates.js";

export const skuLink = ({ sku, name }) => link(name, route`#/skus/${sku}`);

/** `action` gives a candidate's button, if it is to have one. */
export function candidates(matches, action) {
  return matches.map((match, i) =>
    h(
      ".candidate",
      picture(match.reference),
      h(
        "div",
        skuLink(match),
        h("div", h("small", match.sku)),
        h(".sureness", h("progress", { value: match.confidence, "aria-label": "Confidence" }), h("span", percent(match.confidence, 0))),
      ),
      action?.(match, i),
    ),
  );
}

/**
 * Resolves to a SKU, or to null. Enter takes the first that is found, and an exact code comes first.
 * It offers none with the code `except`. Without `inactive`, it offers only those that are matched now, or are due to be.
 */
export function chooseSku(title = "Which SKU is it?", { except, inactive = false } = {}) {
  return dialog(title, (close, cancel) => {
    const box = h("input", { type: "search", placeholder: "Code, name or barcode", "aria-label": "Search" });
    const list = h(".stack");
    const isOffered = (sku) => sku.sku !== except && (inactive || (sku.active && !hasEnded(sku)));
    const search = async (q) => {
      const exactly = q.trim() && api.get("skus", { code: q.trim().slice(0, 200) });
      const [exact, { items }] = await Promise.all([exactly, api.get("skus", { q, active: !inactive, limit: 8 })]);
      const first = exact ? exact.items[0] : null;
      const refused = first && !isOffered(first) && `${first.sku} is ${first.name}, which is ${first.sku === except ? "the one that you started from" : "not active"}.`;
      return { refused, found: [first, ...items.filter(({ sku }) => sku !== first?.sku)].filter((sku) => sku && isOffered(sku)).slice(0, 6) };
    };
    const option = (sku) =>
      h("button.candidate", { type: "button", onclick: () => close(sku) }, picture(sku.cover), h("div", sku.name, h("div", h("small", sku.sku), " ", activeBadge(sku))));
    const show = ({ refused, found }) => fill(list, refused && h("p.notice.warn", refused), found.length ? found.map(option) : !refused && h("p.quiet", "No SKU matches."));
    searching(box, search, show).catch((error) => fill(list, h("p.notice.bad", error.message)));
    const takeFirst = async () => {
      const answer = await search(box.value);
      if (box.value.trim() && answer.found.length && !answer.refused) close(answer.found[0]);
      else show(answer);
    };
    return form(takeFirst, box, list, h(".row", cancel));
  });
}

/** Resolves to what `create` makes of a free code and a name, or to null. */
export function newSku(create) {
  return dialog("New SKU", (close, cancel) =>
    form(
      async ({ sku, name }) => {
        await requireFree(sku);
        await create({ sku, name });
        close({ sku: sku.trim(), name });
      },
      input("Code", "sku", { required: true, maxLength: 200 }),
      input("Name", "name", { required: true, maxLength: 500 }),
      submit("Create", cancel),
    ),
  );
}

async function requireFree(code) {
  const taken = (await api.get("skus", { code })).items[0];
  if (taken) throw new Error(`That code is taken, by ${taken.name}.`);
}
