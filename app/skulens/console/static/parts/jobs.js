// A job as it runs, and lists of jobs.

import { api } from "../lib/api.js";
import { fill, h, percent, route, when } from "../lib/dom.js";
import { badge, button, card, complain, go, link, paged, table } from "../lib/ui.js";
import { curve } from "./chart.js";
import { importUndoer } from "./imported.js";
import { resultOf } from "./results.js";

const TITLES = {
  import: ({ filename, dry_run }) => `${dry_run ? "Check" : "Import"} ${filename}`,
  "undo-import": () => "Undo an import",
  "export-catalogue": () => "Export the catalogue",
  "add-dataset": ({ name }) => `Audit the dataset ${name}`,
  train: ({ dataset }) => `Train on ${dataset}`,
  train_detector: ({ dataset }) => `Train the detector${dataset ? ` on ${dataset}` : ""}`,
  sweep: ({ dataset }) => `Sweep on ${dataset}`,
  improve: ({ dataset }) => `Improve on ${dataset}`,
  evaluate: ({ model, dataset, protocol }) => `Score ${protocol === "live" ? "the catalogue" : model} on ${dataset}`,
  activate: ({ model }) => `Activate ${model}`,
  calibrate: () => "Calibrate",
  export: ({ model }) => `Prepare ${model}`,
  "export-index": ({ model }) => `Export the index of ${model}`,
  "add-model": () => "Add a model",
};

const WRITERS = ["import", "undo-import"]; // what these wrote can be undone, even if they failed halfway

export const titleOf = (job) => TITLES[job.kind]?.(job.parameters) ?? job.kind;
export const startJob = async (body) => go(route`#/jobs/${(await api.post("jobs", body)).id}`);
export const isUnderWay = (job) => job.state === "queued" || job.state === "running";
export const stateOf = (job) => badge(job.state === "running" ? `running, ${percent(job.progress.fraction, 0)}` : job.state, job.state);

/** Calls `show` with the job until it ends, and resolves to it then. A restart of the service is waited out. */
export async function follow(job, signal, show = () => {}) {
  for (show(job); isUnderWay(job) && !signal.aborted; show(job)) {
    await new Promise((resolve) => setTimeout(resolve, 700));
    job = await api.get(route`jobs/${job.id}`).catch((error) => (error.status < 500 ? Promise.reject(error) : job));
  }
  return job;
}

/** Its progress, and then its result or its failure. */
export function jobView(first, signal, onChange = () => {}) {
  const [state, message, bar, curves, outcome] = [h("span"), h("span.quiet.grow"), h("progress"), h(".columns"), h(".stack")];
  const cancel = button("Cancel", () => api.post(route`jobs/${first.id}/cancel`));
  const show = (job) => {
    const { fraction, seconds_left: left } = job.progress;
    const going = isUnderWay(job);
    fill(state, stateOf(job));
    fill(message, going ? job.progress.message : when(job.finished_at), left > 60 && `. About ${Math.round(left / 60)} min left`);
    bar.value = fraction;
    bar.hidden = cancel.hidden = !going;
    if (!(curves.hidden = !job.epochs.length)) {
      const of = (name) => job.epochs.map((epoch) => epoch[name]);
      fill(curves, curve("Loss", "should fall", of("loss")), "spread" in job.epochs[0] && curve("Spread", "near 0 is a collapse", of("spread")));
    }
    if (!going) fill(outcome, job.error && h("p.notice.bad", job.error.detail), job.result && resultOf(job));
    if (!going && WRITERS.includes(job.kind)) importUndoer(job.id).then((undoer) => undoer && cancel.replaceWith(undoer), complain);
    onChange(job);
  };
  follow(first, signal, show).catch(complain);
  return card(null, h(".row", state, message, cancel), bar, outcome, curves);
}

export function jobList(query, none) {
  const row = (job) => [link(titleOf(job), route`#/jobs/${job.id}`), stateOf(job), when(job.created_at)];
  return paged("jobs", { limit: 15, ...query }, (jobs) => (jobs.length ? table(["Job", "State", "Started"], jobs.map(row)) : h("p.quiet", none)));
}
