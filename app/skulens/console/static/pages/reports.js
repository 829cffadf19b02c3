// Reports across stores. The filters are kept in the address, so that a report can be bookmarked and sent on.

import { api } from "../lib/api.js";
import { counted, fill, h, number, percent, route } from "../lib/dom.js";
import { button, card, empty, field, figures, go, heading, input, link, select, table } from "../lib/ui.js";
import { filterOf, KINDS } from "../parts/reports/kinds.js";
import { dayOf, timeline } from "../parts/reports/timeline.js";
import { placeFields } from "../parts/scan/places.js";

const SHARED = ["from", "to", "store", "shelf", "sku", "label", "interval"];
const OWN = { share: ["by", "measure"], availability: ["state"] };

/** Returns the filters that a kind of report takes, of these, as a query. */
const queryOf = (kind, values) => new URLSearchParams([...SHARED, ...(OWN[kind] ?? [])].filter((name) => values[name]).map((name) => [name, values[name]]));
const addressOf = (kind, values) => `#/report-${kind}?${queryOf(kind, values)}`;

/** Returns the page of one kind of report. */
export const reportPage = (kind) => async ({ query }) => {
  const values = Object.fromEntries(query);
  const fetchPage = (cursor) => api.get(`reports/${kind}`, { ...Object.fromEntries(queryOf(kind, values)), cursor });
  const refusal = (error) => (error.status === 422 ? { error } : Promise.reject(error));
  const [report, { items: recent }, { items: skus }] = await Promise.all([fetchPage().catch(refusal), api.get("scans", { limit: 100 }), api.get("skus", { limit: 200 })]);
  const downloads = Object.entries({ csv: "CSV", xlsx: "Workbook" }).map(([format, text]) => link(text, `v1/reports/${kind}?${queryOf(kind, values)}&details=true&format=${format}`, ".button"));
  const body = report.error ? h("p.notice.bad", report.error.message) : [leftOut(report.left_out), results(kind, report, values, fetchPage)];
  return [heading(KINDS[kind].title, report.total > 0 && downloads), filters(kind, { from: report.from, to: report.to, ...values }, recent, skus), body];
};

function filters(kind, values, recent, skus) {
  const labels = [...new Set(skus.flatMap((sku) => Object.entries(sku.labels).map((pair) => pair.join("="))))].sort();
  const names = [...new Set([...skus.flatMap((sku) => Object.keys(sku.labels)), values.by ?? "sku"])].filter((name) => name !== "sku");
  const choice = (label, name, choices) => field(label, select(name, choices, values[name] ?? choices[0][0]));
  const element = h(
    "form.fields.report-filters",
    input("From", "from", { type: "date", value: values.from }),
    input("To", "to", { type: "date", value: values.to }),
    placeFields(recent, values, { type: "search", placeholder: "Any" }).fields,
    h("div", input("Label", "label", { type: "search", value: values.label, placeholder: labels[0] ?? "brand=…", list: "label-values" }), h("datalist", { id: "label-values" }, labels.slice(0, 500).map((value) => h("option", { value })))),
    input("SKU", "sku", { type: "search", value: values.sku, placeholder: "Any" }),
    kind === "share" && [choice("Group by", "by", [["sku", "Product"], ...names]), choice("Chart", "measure", [["facings", "Facings"], ["area", "Area"]])],
    kind === "availability" && choice("State", "state", [["", "Any"], ["missing", "Missing"], ["unsure", "Unsure"], ["present", "Present"]]),
    choice("Over time by", "interval", [["week", "Week"], ["day", "Day"], ["month", "Month"]]),
    h("button.primary", "Show"),
  );
  element.onsubmit = (event) => {
    event.preventDefault();
    go(addressOf(kind, Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, value.trim()]))));
  };
  const chosen = [values.from && values.to && `${dayOf(values.from)} to ${dayOf(values.to)}`, values.store, values.shelf, values.label, values.sku].filter(Boolean);
  return h("details.card", { open: innerWidth > 740 }, h("summary", ["Filters", ...chosen].join(" · ")), element);
}

function leftOut({ untrusted, unnamed, scans }) {
  const parts = [untrusted > 0 && `${counted(untrusted, "scan")} with a warning`, unnamed > 0 && `${counted(unnamed, "scan")} with no store or no shelf`].filter(Boolean);
  const newest = scans.slice(0, 5).map((id, i) => [i > 0 && ", ", link(`scan ${i + 1}`, route`#/scans/${id}`)]);
  return parts.length > 0 && h("p.notice.warn", `Left out: ${parts.join(" and ")}. The newest: `, newest, ".");
}

function results(kind, report, values, fetchPage) {
  const { about, none, isCount, headings, cells, figures: headline } = KINDS[kind];
  if (!report.shelves) {
    const advice = "A report needs scans that name their store and their shelf. For made-up ones, run “skulens demo --stores”.";
    return empty("No scan counts for these days and filters", advice, link("Scan a shelf", "#/scan", ".button"));
  }
  const shelves = (more) => addressOf("shelves", { ...values, from: report.from, to: report.to, ...more });
  const [list, rows] = [h(".stack"), []];
  const titles = kind === "share" && values.by && values.by !== "sku" ? headings.with(0, values.by) : headings;
  const show = ({ items, next }) => {
    rows.push(...items.map((row) => cells(row, { shelves, by: values.by })));
    const more = next && h(".row", button("Show more", () => fetchPage(next).then(show)), h("small", `${number(rows.length)} of ${number(report.total)}`));
    fill(list, rows.length ? table(titles, rows) : h("p.quiet", none), more);
  };
  show(report);
  const chart = timeline(report.series, { isCount, shown: isCount ? number : percent, addressOf: ({ group }, { from, to }) => shelves({ ...filterOf(group, values.by), from, to }) });
  const basis = h("small", "From the newest scans of ", link(counted(report.shelves, "shelf", "shelves"), shelves()), ` in ${counted(report.stores, "store")}. ${about}`);
  return [card(null, figures(...headline(report.figures)), basis, chart), card(null, list)];
}
