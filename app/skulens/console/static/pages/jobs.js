// All jobs, and one.

import { api } from "../lib/api.js";
import { fill, h, route } from "../lib/dom.js";
import { button, card, complain, deleter, go, heading, reload } from "../lib/ui.js";
import { isUnderWay, jobList, jobView, titleOf } from "../parts/jobs.js";

export const jobsPage = async () => [heading("Jobs"), card(null, await jobList({ limit: 50 }, "None yet. Imports, training and activations appear here."))];

export async function jobPage({ name: id, signal, belongsTo }) {
  const path = route`jobs/${id}`;
  const first = await api.get(path);
  const home = ["import", "undo-import", "export-catalogue"].includes(first.kind) ? "imports" : "jobs";
  belongsTo(home);
  const [actions, text] = [h(".row"), h("pre")];
  const readLog = () => log.open && api.get(`${path}/log`).then((lines) => fill(text, lines), complain);
  const log = h("details.card", { ontoggle: readLog }, h("summary", "Log"), text);
  const remove = deleter("Delete", "Delete this job?", "Its log and downloads go. What it imported or trained stays.", () => api.delete(path).then(() => go(`#/${home}`)));
  const retry = button("Try again", () => api.post(`${path}/retry`).then(reload));
  const onChange = (job) => {
    fill(actions, !isUnderWay(job) && [job.state !== "succeeded" && retry, remove]);
    readLog();
  };
  return [heading(titleOf(first), actions), jobView(first, signal, onChange), log];
}
