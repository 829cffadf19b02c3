// Switching the model that answers lookups.

import { api } from "../lib/api.js";
import { counted, percent, route } from "../lib/dom.js";
import { confirm, go } from "../lib/ui.js";

export const comparisonText = (model, { queries, dataset, top1, active_model, active_top1 }) =>
  `On ${counted(queries, "picture")} of ${dataset}, the first answer is right ${percent(top1)} of the time with ${model}, ` +
  `and ${percent(active_top1)} with ${active_model}.`;

export async function activate(id) {
  const { active, comparison } = await api.get(route`models/${id}`);
  if (active) throw new Error(`${id} is the active model already.`);
  const worse = comparison && comparison.top1 < comparison.active_top1;
  const evidence = comparison ? comparisonText(id, comparison) : "It has not been compared with the active model.";
  const consequence = `${worse ? "It scored worse than the active model. " : ""}${evidence} Lookups go on during the switch, and you can go back.`;
  if (await confirm(`Activate ${id}?`, consequence, worse ? "Activate all the same" : "Activate")) {
    go(route`#/jobs/${(await api.post(route`models/${id}/activate`)).id}`);
  }
}

export async function activateDraft(id) {
  const consequence = "Scans will ask it first, and the active model only about the products that it is unsure of. It is checked on your catalogue before the switch.";
  if (await confirm(`Use ${id} to speed up scans?`, consequence, "Use it")) {
    go(route`#/jobs/${(await api.post(route`models/${id}/activate?draft=true`)).id}`);
  }
}
