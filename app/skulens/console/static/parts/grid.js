// A searchable grid of SKUs.

import { counted, fill, h, route } from "../lib/dom.js";
import { paged, searching } from "../lib/lists.js";
import { setAddress } from "../lib/place.js";
import { empty, picture } from "../lib/ui.js";
import { activeBadge } from "./sku/dates.js";

function tile(sku, action) {
  const about = [
    picture(sku.cover),
    h("strong", { title: sku.name }, sku.name),
    h("small", `${sku.sku} · ${counted(sku.reference_count, "picture")}`),
    activeBadge(sku),
  ];
  const open = h("a.card.tile", { href: route`#/skus/${sku.sku}` }, about);
  return action ? h(".with-action", open, action(sku)) : open;
}

/** The search is kept in the address, so that going back returns to it. */
export async function skuGrid({ query, assortment, none, action }) {
  const box = h("input", { type: "search", value: query.get("q"), placeholder: "Search by code, name or barcode", "aria-label": "Search", maxLength: 500 });
  const results = h("div");
  const search = (q) =>
    paged("skus", { q, assortment }, (skus) => {
      if (skus.length) return h(".grid", skus.map((sku) => tile(sku, action)));
      return q.trim() ? empty("No SKU matches", "Try fewer words, or a part of the code.") : none;
    });
  await searching(box, search, (found, q) => {
    fill(results, found);
    if (box.isConnected) setAddress(location.hash.split("?")[0] + (q && route`?q=${q}`));
  });
  return [box, results];
}
