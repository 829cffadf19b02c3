// What came of a job.

import { api } from "../lib/api.js";
import { counted, fill, h, number, percent, route } from "../lib/dom.js";
import { button, complain, figures, link, table } from "../lib/ui.js";
import { activate, activateDraft, comparisonText } from "./activating.js";
import { auditView } from "./audit.js";
import { activateDetector, trainedDetector } from "./detectors.js";
import { exported, imported, undone } from "./imported.js";

const notes = (texts) => texts.map((text) => h("p.notice.warn", text));
const activator = (model, label = `Activate ${model}`, classes = ".primary") => button(label, () => activate(model), classes);

function scored(job) {
  const { result } = job;
  const row = (name, scores) => [name, percent(scores.top1), percent(scores.top5)];
  const rows = Object.entries(result.protocols).map(([protocol, scores]) => row(protocol, scores));
  if ("top1" in result.untrained) rows.push(row(`${Object.keys(result.protocols)[0]}, before training`, result.untrained));
  return [
    result.comparison && h("p", comparisonText(result.model, result.comparison)),
    rows.length > 0 && table(["Protocol", "First answer right", "Among the first five"], rows),
    notes(result.warnings),
    h(".row", job.kind !== "evaluate" && activator(result.model), link("Compare models", "#/models", ".button"), link("Download the report", `v1/jobs/${job.id}/report`, ".button")),
  ];
}

function scoredLive({ model, precision, metrics, queries, warnings }) {
  const figure = (name, count, label) => count > 0 && [percent(metrics[name]), `${label}, of ${number(count)}`];
  return [
    h("p", `Against the catalogue, with ${model} and a precision of ${percent(precision)}.`),
    figures(
      figure("top1", queries.used, "first answers right"),
      figure("known_matched", queries.used, "of your products rightly matched"),
      figure("match_precision", queries.matches, "of the matches right"),
      figure("strangers_matched", queries.strangers, "of other products matched"),
    ),
    notes(warnings),
  ];
}

function advised({ result }) {
  const advice = (aim, model) =>
    h(".row", h("strong", `For ${aim}:`), model === result.active ? `keep ${model}.` : activator(model));
  const rows = result.candidates.map((each) => [
    each.model && each.model !== each.name ? `${each.name} (${each.model})` : each.name,
    percent(each.top1),
    percent(each.top1_unseen_skus),
    number(each.crops_per_second),
  ]);
  const retrained = result.candidates.filter((each) => each.last_epochs).map((each) => `${each.model} was then trained on those too, and may now do better.`);
  return [
    advice("accuracy", result.model),
    advice("speed", result.fastest),
    result.draft !== result.active_draft && h(".row", h("strong", "For quicker scans:"), button(`Use ${result.draft} as the draft`, () => activateDraft(result.draft), ".primary")),
    table(["Candidate", "First answer right", "For SKUs left out of training", "Crops a second"], rows),
    h("small", [`On ${counted(result.queries.used, "held-out picture")}.`, ...retrained].join(" ")),
    notes(result.warnings),
  ];
}

/** The job does not say which task it switched, so the detectors are asked for. */
function activated({ result: { model, previous, draft, note } }) {
  if (draft) return [h("p", `${model} was made the draft encoder. ${note}`), previous && previous !== model && h(".row", button(`Go back to ${previous}`, () => activateDraft(previous)))];
  const element = h(".stack");
  const show = (detectors) => {
    const [current, earlier] = [model, previous].map((id) => detectors.find((each) => each.id === id));
    const switched = previous !== model;
    if (!current && !earlier) return fill(element, h("p", `Lookups were switched to ${model}.`), switched && h(".row", activator(previous, `Go back to ${previous}`, "")));
    const back = earlier && !earlier.active && button(`Go back to ${earlier.name}`, () => activateDetector(previous));
    fill(element, h("p", `Scans were switched to ${current?.name ?? model}.`), h(".row", link("Scan a shelf", "#/scan", ".button.primary"), back));
  };
  api.all("models", { task: "detection" }).then(show, complain);
  return element;
}

const VIEWS = {
  import: imported,
  "undo-import": undone,
  "export-catalogue": exported,
  train: scored,
  sweep: scored,
  evaluate: (job) => (job.result.protocols.live ? scoredLive(job.result) : scored(job)),
  improve: advised,
  train_detector: trainedDetector,
  activate: activated,
  "add-dataset": ({ result }) => [auditView(result), h(".row", link("Train on it", route`#/training?dataset=${result.dataset}`, ".button.primary"))],
  calibrate: () => h(".row", link("See the catalogue's health", "#/health", ".button")),
  "export-index": (job) => h(".row", link("Download the index", `v1/jobs/${job.id}/index`, ".button")),
};

export const resultOf = (job) => VIEWS[job.kind]?.(job);
