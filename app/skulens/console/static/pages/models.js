// Comparing and activating models.

import { api, session } from "../lib/api.js";
import { counted, h, route, when } from "../lib/dom.js";
import { isEnough, leadBadge, leadOf, score, tooFew } from "../lib/scores.js";
import { badge, button, card, deleter, dialog, form, heading, link, reload, submit, table } from "../lib/ui.js";
import { capitalised } from "../lib/words.js";
import { cascadeCard } from "../parts/cascade.js";
import { activateDetector, detectorScores } from "../parts/detectors.js";
import { startJob } from "../parts/jobs.js";
import { activate, goBack, loadModels } from "../parts/models.js";
import { datasetField } from "./training.js";

export async function modelsPage() {
  const [models, calibration] = await Promise.all([loadModels(), api.get("calibration")]);
  const ordered = models.toReversed().sort((a, b) => b.active - a.active);
  const [encoders, detectors] = ["embedding", "detection"].map((task) => ordered.filter((each) => each.task === task));
  return [
    heading("Models"),
    card(
      null,
      h(".row.spread", h("h2", "Encoders, which name products"), goBack(models, "embedding")),
      table(["Model", "First answer right", "The active model, on the same pictures", "Difference", ""], encoders.map(encoderRow)),
      h("small", "Compare along a row, as rows may rest on different pictures. ± is how many points a figure may be off by."),
    ),
    cascadeCard(calibration, encoders),
    card(
      null,
      h(".row.spread", h("h2", "Detectors, which find products on a shelf"), goBack(models, "detection")),
      table(["Detector", "Overall score (AP50)", "The active detector, on the same photos", "Difference", ""], detectors.map(detectorRow)),
      h("small", link("Train the detector", "#/training"), " to score a new one and the active one on the same photos. Its job says whether those are enough to switch."),
    ),
  ];
}

function nameCell({ name, source, origin, created_at: time }) {
  const made = `${capitalised(source)} ${when(time)}`;
  return [h("strong", name), h("div", h("small", source === "built-in" ? "Built in" : origin.job ? link(made, route`#/jobs/${origin.job}`) : made))];
}

function actionsCell({ id, name, source, active, draft }, ...buttons) {
  const remove = deleter("Delete", `Delete ${name}?`, "It cannot be activated again.", () => api.delete(route`models/${id}`).then(reload));
  return h(".row", active ? badge("Active", "good") : [draft && badge("Speeds up scans"), buttons, !draft && source !== "built-in" && remove]);
}

/** A score is shown only beside the active model's on the same pictures, by the same method. */
function scoreCells({ active, comparison }) {
  if (!comparison) return [h("small", active ? "Shown beside each other model" : "Not compared yet"), null, null];
  const { top1, active_top1: theirs, queries, dataset, protocol } = comparison;
  if (!isEnough(queries)) return [h("small", tooFew(queries)), null, null];
  const basis = h("div", h("small", `${counted(queries, "picture")} of ${dataset}`, protocol === "retrieval" && ", by the nearest picture alone"));
  return [[score(top1, queries), basis], score(theirs, queries), leadBadge(leadOf(comparison))];
}

const encoderRow = (model) => [nameCell(model), ...scoreCells(model), actionsCell(model, button("Compare", () => compare(model)), button("Activate", () => activate(model.id)))];
const detectorRow = (model) => [nameCell(model), ...detectorScores(model), actionsCell(model, button("Activate", () => activateDetector(model.id)))];

async function compare({ id, name }) {
  const least = session.current.min_queries;
  const datasets = await api.all("datasets");
  const start = ({ dataset }) => {
    const { pictures, boxes } = datasets.find((each) => each.name === dataset);
    if ((boxes || pictures) <= least) throw new Error(`${dataset} has only ${counted(boxes || pictures, "picture")}, which is too few to compare on.`);
    return startJob({ kind: "evaluate", dataset, model: id, protocol: "lookup", compare: true });
  };
  const advice = h("p.quiet", `Both are scored on the dataset's held-out pictures, less any that either was trained on. At least ${least} must be left, and a few hundred tell two models apart.`);
  await dialog(`Compare ${name} with the active model`, (close, cancel) => form((fields) => start(fields).then(close), advice, datasetField(datasets), submit("Compare", cancel)));
}
