// Planograms: the list, importing one, and editing one. Unsaved changes are kept in the browser.

import { api, may } from "../lib/api.js";
import { counted, fill, h, number, route, when } from "../lib/dom.js";
import { draft, dropDraft, keepDraft } from "../lib/drafts.js";
import { paged } from "../lib/lists.js";
import { button, card, confirm, deleter, dialog, empty, field, form, go, heading, input, link, reload, select, submit, table, toast } from "../lib/ui.js";
import { planogramEditor } from "../parts/planogram/editor.js";

let arrival = null; // the planogram that was just made, whose notes its page shows

/** Goes to a planogram that was just made. */
export function openPlanogram(planogram) {
  arrival = planogram;
  go(route`#/planograms/${planogram.name}`);
}

const find = async (name) => (await api.all("planograms")).find((each) => each.name === name.trim().normalize());

export async function planogramsPage() {
  const list = (all) => {
    const advice = "A planogram says what should stand where. The quickest way to one is to scan a shelf that is as it should be, confirm the scan, and press Make a planogram.";
    if (!all.length) return empty("There are no planograms", may("operator") ? advice : "An operator can make one.");
    const row = ({ name, shelves, facings, updated_at }) => [link(name, route`#/planograms/${name}`), number(shelves), number(facings), when(updated_at)];
    return card(null, table(["Name", "Shelves", "Facings", "Changed"], all.map(row)));
  };
  return [heading("Planograms", may("operator") && [button("Import a file", importFile, ".primary"), button("Start an empty one", startEmpty)]), await paged("planograms", {}, list)];
}

async function importFile() {
  const name = h("input", { name: "name", required: true, maxLength: 200 });
  const suggestName = ({ target }) => {
    name.value ||= target.files[0]?.name.replace(/\.[^.]*$/, "") ?? "";
  };
  const hint = "A CSV file or a workbook with the columns shelf, position, sku or barcode, facings and, if you like, stacked. Or the JSON of Azure's shelf analysis.";
  const file = input("File", "file", { type: "file", required: true, accept: ".csv,.tsv,.txt,.xlsx,.json", onchange: suggestName }, hint);
  const numbering = field("In a table, shelf 1 is", select("from_bottom", [["false", "The top shelf"], ["true", "The lowest shelf"]]));
  const send = async (fields) => {
    if ((await find(fields.name)) && !(await confirm(`Replace ${fields.name}?`, "The file becomes its next version. Earlier scans keep theirs.", "Replace"))) return null;
    return api.upload("planograms", fields);
  };
  const made = await dialog("Import a planogram", (close, cancel) => form((fields) => send(fields).then(close), file, field("Name", name), numbering, submit("Import", cancel)));
  if (made) openPlanogram(made);
}

async function startEmpty() {
  const start = async ({ name }) => {
    if (await find(name)) throw new Error("That name is taken.");
    return name.trim().normalize();
  };
  const name = await dialog("New planogram", (close, cancel) => form((fields) => start(fields).then(close), input("Name", "name", { required: true, maxLength: 200 }), submit("Start", cancel)));
  if (!name) return;
  keepDraft(`planogram:${name}`, { rows: [[], [], []], products: {}, version: 0 });
  go(route`#/planograms/${name}`);
}

export async function planogramPage({ name }) {
  const [path, key] = [route`planograms/${name}`, `planogram:${name}`];
  const stored = await api.get(path).catch((error) => (error.status === 404 && draft(key) ? null : Promise.reject(error)));
  const edited = structuredClone(draft(key) ?? { rows: stored.rows, products: stored.products, version: stored.version });
  const notes = arrival?.name === name ? arrival.notes : [];
  arrival = null;
  const actions = h(".row");

  async function save(version = edited.version) {
    try {
      const saved = await api.put(path, { rows: edited.rows, version });
      if (saved.version === version) toast("There was nothing new to save.", "plain");
      else toast("The planogram is saved. New scans are checked against it.");
    } catch (error) {
      if (error.status !== 409 || !["planogram_changed", "planogram_exists"].includes(error.code)) throw error;
      if (await confirm("Replace their version?", `${error.message} Your changes are still here.`, "Replace")) await save((await find(name))?.version ?? 0);
      return;
    }
    dropDraft(key);
    reload();
  }

  function discard() {
    dropDraft(key);
    go(stored ? location.hash : "#/planograms");
  }

  function showActions() {
    const downloads = ["csv", "xlsx"].map((format) => link(format === "csv" ? "CSV" : "Workbook", `v1/${path}?format=${format}`, ".button"));
    const remove = may("operator") && deleter("Delete", `Delete ${name}?`, "Scans keep the version that they were checked against.", () => api.delete(path).then(() => go("#/planograms")));
    fill(actions, draft(key) ? [button("Save", () => save(), ".primary"), deleter("Discard", "Discard your changes?", "They have not been saved.", discard)] : [downloads, remove]);
  }

  function onChange() {
    keepDraft(key, edited);
    showActions();
  }

  showActions();
  const about = stored ? `Version ${stored.version} · ${counted(stored.facings, "facing")} · ${when(stored.updated_at)}` : "Not saved yet";
  const unknown = stored?.unknown_skus.length > 0 && `The catalogue lacks ${stored.unknown_skus.join(", ")}. Their positions are never called right.`;
  return [
    h(".row.spread", h("div", h("h1", name), h("small", about)), actions),
    [...notes, unknown].map((text) => text && h("p.notice.warn", text)),
    planogramEditor(edited.rows, edited.products, may("operator") ? onChange : null),
    may("operator") && h("small", "Choose a product to change it, or drag it to another place. Then give the planogram to a store's shelf, under ", link("Shelves", "#/shelves"), "."),
  ];
}
