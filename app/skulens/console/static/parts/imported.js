// What came of an import, of a check before it, of its undo, and of an export.

import { api } from "../lib/api.js";
import { counted, h, number, route } from "../lib/dom.js";
import { deleter, figures, go, link, table } from "../lib/ui.js";
import { plain } from "../lib/words.js";
import { listedChanges } from "./changes.js";
import { columnsRead } from "./columns.js";

function problems(job) {
  const { problems: some, problem_count: count } = job.result;
  const place = (problem) => [problem.table ?? problem.file, problem.sheet, problem.row && `row ${problem.row}`].filter(Boolean).join(", ");
  const rows = some.map((problem) => [place(problem), [problem.table && h("strong", `${problem.file}: `), problem.detail]]);
  const all = job.outputs.includes("problems") && link(count > some.length ? "Download them all" : "Download as CSV", `v1/jobs/${job.id}/problems`);
  return count > 0 && [h(".row.spread", h("h2", `Left out: ${counted(count, "problem")}`), all), table(["Where", "Why"], rows, ".tall")];
}

/** Resolves to a button that undoes all that a job did to the catalogue, or to null if history holds nothing of it. */
export async function importUndoer(id) {
  const { items: [change] } = await api.get("changes", { job: id, limit: 1 });
  if (!change) return null;
  const undo = async () => go(route`#/jobs/${(await api.post(route`imports/${id}/undo`)).id}`);
  const verb = change.undoes ? "Take back this undo" : "Undo this import";
  return deleter(verb, `${verb}?`, "All that it did is reversed. What has been changed since stays as it is, and is listed.", undo);
}

export function imported(job) {
  const { result } = job;
  return [
    result.dry_run && h("p.notice", "This was only a check. Nothing has changed."),
    figures(
      [number(result.skus), `SKUs read: ${number(result.new_skus)} new, ${number(result.changed_skus)} changed`],
      [number(result.references), `pictures read: ${number(result.new_references)} new`],
      result.assortments > 0 && [number(result.assortments), "assortments"],
      [number(result.problem_count), "problems"],
    ),
    result.notes.map((text) => h("p.notice.warn", text)),
    result.dry_run && result.tables?.map(columnsRead),
    problems(job),
    listedChanges(job),
    !result.dry_run && h(".row", link("Open the catalogue", "#/skus", ".button")),
  ];
}

export function undone(job) {
  const { kept, kept_count: count } = job.result;
  const rows = kept.map(({ sku, assortment, detail }) => [sku ? link(sku, route`#/history?sku=${sku}`) : assortment, plain(detail)]);
  const shown = count > kept.length ? ` The first ${number(kept.length)} are listed.` : "";
  return [
    count > 0 && [h("p.notice.warn", `${counted(count, "change")} could not be undone whole, because of later ones.${shown}`), table(["What stays", "Why"], rows, ".tall")],
    listedChanges(job),
  ];
}

export function exported(job) {
  const { skus, references, assortments } = job.result;
  return [
    h("p", `${counted(skus, "SKU")}, ${counted(references, "picture")} and ${counted(assortments, "assortment")}.`),
    h(".row", link("Download the ZIP", `v1/jobs/${job.id}/export`, ".button.primary")),
    problems(job),
  ];
}
