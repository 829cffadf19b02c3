// What each report shows: its headline figures and its columns. Every figure is the service's.

import { counted, h, number, percent, route, when } from "../../lib/dom.js";
import { badge, link } from "../../lib/ui.js";

const STATES = { missing: ["Missing", "bad"], unsure: ["Unsure", "warn"], present: ["Present", "good"] };

const product = ({ sku, name }) => h("span", link(name, route`#/skus/${sku}`), " ", h("small", sku));
const photo = ({ scan }, text = "Photo") => link(text, route`#/scans/${scan}`);
const share = (value) => (value === null ? "None" : percent(value));
const withDoubt = (value, unsure) => [percent(value), unsure >= 0.0005 && h("small.doubt", ` ${percent(unsure)} unsure`)];

/** Returns the filters that choose one group of the share of shelf, or null for the unknown products. */
export const filterOf = (group, by) => (group === null ? null : !by || by === "sku" ? { sku: group } : { label: `${by}=${group}` });

/** `cells(row, {shelves, by})` is given the function that makes an address of the shelves behind some filters. */
export const KINDS = {
  share: {
    title: "Share of shelf",
    about: "Best guesses count. “Unsure” is the part of all facings that rests on them.",
    none: "No product was counted.",
    figures: (all) => [[number(all.facings), "facings"], [share(all.share), "are the products below"], [share(all.unsure_share), "rest on guesses"], [share(all.unknown_share), "are unknown products"]],
    headings: ["Product", "Facings", "Share of facings", "Share of area", ""],
    cells: (row, { shelves, by }) => [
      filterOf(row.group, by)?.sku ? product({ sku: row.group, name: row.name }) : row.name,
      link(number(row.facings), shelves(filterOf(row.group, by))),
      withDoubt(row.share, row.group === null ? 0 : row.unsure_share),
      withDoubt(row.area_share, row.group === null ? 0 : row.unsure_area_share),
      photo(row),
    ],
  },
  availability: {
    title: "Availability",
    about: "A product is expected if it is in a shelf's assortment or planogram. The unsure ones are in no percentage.",
    none: "No product is in that state.",
    figures: (all) => [[share(all.availability), "of the expected are there"], [number(all.missing), "missing"], [number(all.unsure), "unsure"], [number(all.present), "present"]],
    headings: ["Product", "Store", "State", "Since", "Facings", ""],
    cells: (row) => [product(row), row.store, badge(...STATES[row.state]), `${when(row.since)}${row.or_earlier ? " or earlier" : ""}`, number(row.facings), photo(row)],
  },
  misplaced: {
    title: "Misplaced products",
    about: "These are outside their shelf's assortment, or stand where its planogram does not have them.",
    none: "No misplaced product was found.",
    figures: (all) => [[number(all.facings), "facings"], [number(all.sure), "of those are sure"], [share(all.share), "of the known facings"]],
    headings: ["Product", "Shelf", "Facings", "Seen", ""],
    cells: (row) => [product(row), `${row.store} · ${row.shelf}`, [number(row.facings), row.sure < row.facings && h("small.doubt", ` ${number(row.sure)} sure`)], when(row.taken_at), photo(row)],
  },
  compliance: {
    title: "Compliance",
    about: "The share of the judged positions that are as planned. The worst store is first.",
    none: "No scan was checked against a planogram.",
    figures: (all) => [[share(all.score), "as planned"], [number(all.empty), "empty"], [number(all.wrong), "wrong"], [number(all.unsure + all.not_visible), "could not be judged"]],
    headings: ["Store", "As planned", "Empty", "Wrong", "Extra", "Not judged", ""],
    cells: (row, { shelves }) => [
      [row.store, " ", h("small", link(counted(row.shelves, "shelf", "shelves"), shelves({ store: row.store })))],
      share(row.score),
      ...[row.empty, row.wrong, row.extra, row.unsure + row.not_visible].map(number),
      photo(row, row.shelves > 1 ? "Worst photo" : "Photo"),
    ],
  },
  shelves: {
    title: "Shelves scanned",
    about: "The newest scan of each shelf, on which the other reports rest.",
    none: "No shelf has or expects such a product.",
    isCount: true,
    figures: (all) => [[number(all.facings), "facings of known products"]],
    headings: ["Shelf", "Scanned", "Facings", "Share", "Missing", "Misplaced", "As planned"],
    cells: (row) => [photo(row, `${row.store} · ${row.shelf}`), when(row.taken_at), number(row.facings), percent(row.share), number(row.missing), number(row.misplaced), percent(row.score)],
  },
};
