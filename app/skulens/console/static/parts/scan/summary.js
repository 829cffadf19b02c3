// What a scan found: its warnings, counts, and what is missing. Every figure is the service's.

import { may } from "../../lib/api.js";
import { fill, h, number, percent } from "../../lib/dom.js";
import { button, card, link } from "../../lib/ui.js";

const FIRST_NAMES = 12;

/** `toggle(group, classes, ...children)` makes a button that highlights a group's boxes, and `cutOut(box, side)` a picture. */
export function summary(scan, { toggle, cutOut }) {
  const itemsOf = Map.groupBy(scan.items, ({ sku }) => sku);
  const row = ({ sku, name, facings, sure, share }) => {
    const items = itemsOf.get(sku) ?? [];
    const example = items.find(({ status, corrected }) => corrected || status === "match") ?? items[0];
    return toggle(
      `sku:${sku}`,
      ".count",
      example && cutOut?.(example.box, 48),
      h("span.grow", h("span.name", name), h("small", `${sku} · ${percent(share, share < 0.01 ? 1 : 0)} of the shelf`)),
      h("span.facings", h("strong", number(facings)), h(sure === facings ? "small" : "small.doubt", `${number(sure)} sure`)),
    );
  };
  const figure = (group, value, one, many) => toggle(group, ".figure", h("strong", number(value)), " ", h("small", value === 1 ? one : many));
  const misplaced = scan.counts.filter(({ sku }) => itemsOf.get(sku)?.some((item) => item.misplaced));
  const expected = scan.counts.filter((count) => !misplaced.includes(count));
  const list = (title, about, counts) => counts.length > 0 && section(title, about, h(".counts", counts.map(row)));
  const names = (title, about, codes) => codes?.length > 0 && section(`${title}: ${number(codes.length)}`, about, nameList(codes, scan.names));
  return [
    scan.warnings.map(({ detail }) => h("p.notice.warn", detail)),
    h(".totals", figure("items", scan.facings, "facing", "facings"), figure("kind:unknown", scan.unknown, "unknown", "unknown"), figure("kind:gap", scan.gaps.length, "gap", "gaps")),
    !scan.counts.length && scan.items.length > 0 && h("p.notice.warn", whyNothingIsCounted(scan)),
    names("Missing", `In ${scan.assortment}, and not on this shelf.`, scan.missing),
    names("Perhaps missing", "The scan cannot tell whether these are here. Look for them, or correct the unsure boxes.", scan.unsure),
    list("Misplaced", `On this shelf, and not in ${scan.assortment}.`, misplaced),
    list("Products", null, expected),
  ];
}

function section(title, about, content) {
  return Object.assign(card(null, h("div", h("h2", title), about && h("small", about)), content), { ariaLabel: title });
}

/** An assortment may be long, so the rest of a long list waits for a press. */
function nameList(codes, names) {
  const entry = (code) => h("li", names[code] ?? code, " ", h("small", code));
  const element = h(".stack");
  const show = (count) => fill(element, h("ul.names", codes.slice(0, count).map(entry)), count < codes.length && h(".row", button("Show more", () => show(count + 200))));
  show(FIRST_NAMES);
  return element;
}

function whyNothingIsCounted({ items }) {
  if (items.some(({ matches }) => matches.length)) return "Nothing is counted, as no box is taken for a product of the catalogue. Choose a box to say what it is.";
  const remedy = may("operator") ? [link("Import your products", "#/imports"), ", or choose a box and register it."] : "Ask an operator to import your products.";
  return ["Nothing is counted, as the catalogue had no pictures to compare these with. ", remedy];
}
