// A job as it runs, and lists of jobs.

import { api, may } from "../lib/api.js";
import { fill, h, percent, route, when } from "../lib/dom.js";
import { paged } from "../lib/lists.js";
import { mayPass, pause } from "../lib/retry.js";
import { badge, button, card, complain, go, link, table } from "../lib/ui.js";
import { modelName, plain } from "../lib/words.js";
import { curve } from "./chart.js";
import { importUndoer } from "./imported.js";
import { loadModels } from "./models.js";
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
  evaluate: ({ model, dataset, protocol }) => `Score ${protocol === "live" ? "the catalogue" : modelName(model)} on ${dataset}`,
  activate: ({ model }) => `Activate ${modelName(model)}`,
  calibrate: () => "Check the catalogue",
  export: ({ model }) => `Prepare ${modelName(model)}`,
  "export-index": ({ model }) => `Export the index of ${modelName(model)}`,
  "add-model": () => "Add a model",
};
const STATES = { queued: "Waiting", running: "Running", succeeded: "Done", failed: "Failed", cancelled: "Cancelled" };
const WRITERS = ["import", "undo-import"]; // what these wrote can be undone, even if they failed halfway
const POLL_SECONDS = 0.7;

export const titleOf = (job) => TITLES[job.kind]?.(job.parameters) ?? job.kind;
export const startJob = async (body) => go(route`#/jobs/${(await api.post("jobs", body)).id}`);
export const isUnderWay = (job) => job.state === "queued" || job.state === "running";
const stateOf = (job) => badge(STATES[job.state] + (job.state === "running" ? `, ${percent(job.progress.fraction, 0)}` : ""), job.state);

/** Calls `show(job, error)` until the job ends, and resolves to it then. An outage is waited out, and passed as `error`. */
export async function follow(first, signal, show) {
  let job = first;
  show(job);
  while (isUnderWay(job)) {
    await pause(POLL_SECONDS, signal);
    if (signal.aborted) break;
    try {
      job = await api.get(route`jobs/${job.id}`);
      show(job);
    } catch (error) {
      if (!mayPass(error)) throw error;
      show(job, error);
    }
  }
  return job;
}

/** Its progress, and then its result or its failure. `onChange` is given each state, the last once its result is shown. */
export function jobView(first, signal, onChange = () => {}) {
  const [state, message, bar, curves, outcome] = [h("span"), h("span.quiet.grow"), h("progress", { ariaLabel: "Progress" }), h(".columns"), h(".stack")];
  const cancel = button("Cancel", () => api.post(route`jobs/${first.id}/cancel`));
  const show = (job, outage) => {
    const { fraction, seconds_left: left } = job.progress;
    const going = isUnderWay(job);
    const doing = going && [plain(job.progress.message), left > 60 && `. About ${Math.round(left / 60)} min left`];
    fill(state, stateOf(job));
    fill(message, outage ? "The service cannot be reached, so this is how it last stood." : doing || when(job.finished_at));
    bar.value = fraction;
    bar.hidden = cancel.hidden = !going;
    const of = (name) => job.epochs.map((epoch) => epoch[name]);
    curves.hidden = !job.epochs.length;
    if (job.epochs.length) fill(curves, curve("Loss", "should fall", of("loss")), "spread" in job.epochs[0] && curve("Spread", "near 0 is a collapse", of("spread")));
    if (going) onChange(job);
  };
  const showEnd = async (job) => {
    if (isUnderWay(job)) return;
    const [result, undoer] = await Promise.all([job.result && resultOf(job), WRITERS.includes(job.kind) && importUndoer(job.id)]);
    fill(outcome, job.error && h("p.notice.bad", plain(job.error.detail)), result);
    if (undoer) cancel.replaceWith(undoer);
    onChange(job);
  };
  follow(first, signal, show).then(showEnd).catch(complain);
  return card(null, h(".row", state, message, cancel), bar, outcome, curves);
}

/** Resolves to a list that keeps itself current until `signal` aborts. */
export async function jobList(query, none, signal) {
  if (may("admin")) await loadModels();
  const row = (job) => [link(titleOf(job), route`#/jobs/${job.id}`), stateOf(job), when(job.created_at)];
  const show = (jobs) => (jobs.length ? table(["Job", "State", "Started"], jobs.map(row)) : h("p.quiet", none));
  return paged("jobs", { limit: 15, ...query }, show, { signal, isChanging: isUnderWay });
}
