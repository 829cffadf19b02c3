// Comparing and activating models.

import { api } from "../lib/api.js";
import { counted, h, percent, route } from "../lib/dom.js";
import { badge, button, card, deleter, dialog, form, heading, link, reload, submit, table } from "../lib/ui.js";
import { activate } from "../parts/activating.js";
import { activateDetector, detectorScores } from "../parts/detectors.js";
import { cascadeCard } from "../parts/cascade.js";
import { startJob } from "../parts/jobs.js";
import { datasetField } from "./training.js";

export async function modelsPage() {
  const [encoders, detectors, { items: switches }, calibration] = await Promise.all([
    api.all("models"),
    api.all("models", { task: "detection" }),
    api.get("jobs", { kind: "activate", state: "succeeded", limit: 20 }),
    api.get("calibration"),
  ]);
  const back = (models, switchTo) => {
    const current = models.find(({ active }) => active)?.id;
    const last = switches.find(({ result }) => !result.draft && result.model === current && result.previous !== current);
    const previous = models.find(({ id }) => id === last?.result.previous);
    return previous && button(`Go back to ${previous.name}`, () => switchTo(previous.id));
  };
  const ordered = (models) => models.toReversed().sort((a, b) => b.active - a.active);
  return [
    heading("Models"),
    card(
      null,
      h(".row.spread", h("h2", "Encoders, which name products"), back(encoders, activate)),
      table(["Model", "First answer right", "Against the active model", ""], ordered(encoders).map(encoderRow)),
      h("small", "Two models can be compared only on the same pictures. Compare scores a model and the active one on a dataset."),
    ),
    cascadeCard(calibration, encoders),
    card(
      null,
      h(".row.spread", h("h2", "Detectors, which find products on a shelf"), back(detectors, activateDetector)),
      table(["Detector", "Overall score (AP50)", "Against the active detector", ""], ordered(detectors).map(detectorRow)),
      h("small", "Scores from different photos cannot be compared. ", link("Train the detector", "#/training"), " to score a new one and the active one on the same photos."),
    ),
  ];
}

function nameCell({ id, name, source, origin }) {
  return [h("strong", name), h("div", h("small", name === id ? source : `${id}, ${source}`, origin.job && [" in ", link(origin.job, route`#/jobs/${origin.job}`)]))];
}

function actionsCell({ id, name, source, active, draft }, ...buttons) {
  const remove = deleter("Delete", `Delete ${name}?`, "It cannot be activated again.", () => api.delete(route`models/${id}`).then(reload));
  return h(".row", active ? badge("Active", "good") : [draft ? badge("Draft") : source !== "built-in" && remove, buttons]);
}

function encoderRow(model) {
  const { id, comparison } = model;
  const score = comparison ?? model.scores.find(({ protocol }) => protocol === "lookup" || protocol === "retrieval");
  const lead = comparison && 100 * (comparison.top1 - comparison.active_top1);
  return [
    nameCell(model),
    score ? [percent(score.top1), h("div", h("small", `${counted(score.queries, "picture")} of ${score.dataset}`))] : h("small", "Not scored yet"),
    comparison && badge(`${lead < 0 ? "−" : "+"}${Math.abs(lead).toFixed(1)} points`, lead < 0 ? "bad" : "good"),
    actionsCell(model, button("Compare", () => compare(model)), button("Activate", () => activate(id))),
  ];
}

const detectorRow = (model) => [nameCell(model), ...detectorScores(model), actionsCell(model, button("Activate", () => activateDetector(model.id)))];

async function compare({ id, name }) {
  const datasets = await api.all("datasets");
  const start = ({ dataset }) => startJob({ kind: "evaluate", dataset, model: id, protocol: "lookup", compare: true });
  await dialog(`Compare ${name} with the active model`, (close, cancel) => form((fields) => start(fields).then(close), datasetField(datasets), submit("Compare", cancel)));
}
