// What the columns of an imported table are: as they were read, and as a person assigns them.

import { fill, h } from "../lib/dom.js";
import { button, select } from "../lib/ui.js";

const ROLES = {
  sku: "SKU",
  name: "Name",
  barcode: "Barcode",
  image: "Picture",
  assortment: "Assortment",
  active: "Active",
  "active from": "First day",
  "active until": "Last day",
  "image kind": "Picture's kind",
  "image group": "Picture's group",
  "image name": "Picture's file name",
  "image active from": "Picture's first day",
  "image active until": "Picture's last day",
  label: "Label",
  ignore: "Left out",
};

/** One of a result's `tables`, as a sentence. */
export function columnsRead({ table, columns }) {
  const byRole = Map.groupBy(columns, ({ role }) => role);
  const parts = [...byRole].map(([role, own]) => `${ROLES[role] ?? role}: ${own.map(({ heading }) => heading).join(", ")}`);
  return h("p", h("strong", `Columns of ${table}. `), h("span.quiet", `${parts.join(". ")}.`));
}

/** `values()` gives the form's `columns`, and `offer(tables)` suggests the headings of an import's result. */
export function columnChooser() {
  const [rows, headings] = [h(".stack"), h("datalist", { id: "headings" })];
  function add() {
    const heading = h("input", { ariaLabel: "Heading", placeholder: "Heading", size: 8, maxLength: 200 });
    heading.setAttribute("list", headings.id);
    const role = Object.assign(select("", Object.entries(ROLES), "name"), { ariaLabel: "Read as" });
    const row = h(".assignment", heading, role, button("Remove", () => row.remove(), ".small"));
    rows.append(row);
    return heading;
  }
  add();
  const advice = h("small", "Name a heading that is not understood, and say what it is. Check first to see how each column is read.");
  return {
    element: h("details", h("summary", "Columns"), h(".stack", advice, rows, headings, h(".row", button("Another column", () => add().focus(), ".small")))),
    values: () => [...rows.children].filter(({ children: [heading] }) => heading.value.trim()).map(({ children: [heading, role] }) => `${role.value}=${heading.value}`),
    offer: (tables) => fill(headings, [...new Set(tables.flatMap(({ columns }) => columns.map(({ heading }) => heading)))].map((value) => h("option", { value }))),
  };
}
