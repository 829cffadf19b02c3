// Comparing and activating models.

import { api } from "../lib/api.js";
import { counted, h, percent, route } from "../lib/dom.js";
import { badge, button, card, deleter, dialog, form, heading, link, reload, submit, table } from "../lib/ui.js";
import { activate } from "../parts/activating.js";
import { datasetField, startJob } from "./training.js";

export async function modelsPage() {
  const [models, { items: switches }] = await Promise.all([api.all("models"), api.get("jobs", { kind: "activate", state: "succeeded", limit: 20 })]);
  const previous = switches.find(({ result }) => result.previous !== result.model)?.result.previous;
  const back = models.some(({ id, active }) => id === previous && !active) && button(`Go back to ${previous}`, () => activate(previous));
  const ordered = models.toReversed().sort((a, b) => b.active - a.active);
  return [
    heading("Models", back),
    card(null, table(["Model", "First answer right", "Against the active model", ""], ordered.map(row))),
    h("small", "Two models can be compared only on the same pictures. Compare scores a model and the active one on a dataset."),
  ];
}

function row(model) {
  const { id, comparison, origin } = model;
  const score = comparison ?? model.scores.find(({ protocol }) => protocol === "lookup" || protocol === "retrieval");
  const lead = comparison && 100 * (comparison.top1 - comparison.active_top1);
  const about = h("div", h("small", model.name === id ? model.source : `${id}, ${model.source}`, origin.job && [" in ", link(origin.job, route`#/jobs/${origin.job}`)]));
  const remove = deleter("Delete", `Delete ${model.name}?`, "It cannot be activated again.", () => api.delete(route`models/${id}`).then(reload));
  return [
    [h("strong", model.name), about],
    score ? [percent(score.top1), h("div", h("small", `${counted(score.queries, "picture")} of ${score.dataset}`))] : h("small", "Not scored yet"),
    comparison && badge(`${lead < 0 ? "−" : "+"}${Math.abs(lead).toFixed(1)} points`, lead < 0 ? "bad" : "good"),
    h(".row", model.active ? badge("Active", "good") : [model.source !== "built-in" && remove, button("Compare", () => compare(model)), button("Activate", () => activate(id))]),
  ];
}

async function compare({ id, name }) {
  const datasets = await api.all("datasets");
  const start = ({ dataset }) => startJob({ kind: "evaluate", dataset, model: id, protocol: "lookup", compare: true });
  await dialog(`Compare ${name} with the active model`, (close, cancel) => form((fields) => start(fields).then(close), datasetField(datasets), submit("Compare", cancel)));
}
