// All jobs, and one.

import { api, may } from "../lib/api.js";
import { fill, h, route } from "../lib/dom.js";
import { button, card, complain, deleter, go, heading, reload } from "../lib/ui.js";
import { isUnderWay, jobList, jobView, titleOf } from "../parts/jobs.js";
import { loadModels } from "../parts/models.js";
import { IMPORT_KINDS } from "./imports.js";

export const jobsPage = async ({ signal }) => [heading("Jobs"), card(null, await jobList({ limit: 50 }, "None yet. Imports, training and activations appear here.", signal))];

/** Resolves to whether the dataset and the model that a job was given still exist. */
async function hasInputs({ parameters: { dataset, model } }) {
  const exists = (path) => api.get(path).then(Boolean, (error) => error.status !== 404);
  return (await Promise.all([!dataset || exists(route`datasets/${dataset}`), !model || exists(route`models/${model}`)])).every(Boolean);
}

export async function jobPage({ name: id, signal, belongsTo }) {
  const path = route`jobs/${id}`;
  const [first] = await Promise.all([api.get(path), may("admin") && loadModels()]);
  const home = IMPORT_KINDS.includes(first.kind) ? "imports" : "jobs";
  belongsTo(home);
  const [actions, text] = [h(".row"), h("pre", { tabIndex: 0 })];
  const readLog = () => log.open && api.get(`${path}/log`).then((lines) => fill(text, lines), complain);
  const log = h("details.card", { ontoggle: readLog }, h("summary", "Log"), text);
  const remove = deleter("Delete", "Delete this job?", "Its log and downloads go. What it imported or trained stays.", () => api.delete(path).then(() => go(`#/${home}`)));
  const retry = button("Try again", () => api.post(`${path}/retry`).then(reload));
  const onChange = async (job) => {
    fill(actions, job.retryable && (await hasInputs(job)) && retry, !isUnderWay(job) && remove);
    readLog();
  };
  return [heading(titleOf(first), actions), jobView(first, signal, onChange), log];
}
