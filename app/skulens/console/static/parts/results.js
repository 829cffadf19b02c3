// What came of a job. What it offers goes by the models as they are now, which may not be as the job left them.

import { counted, h, number, percent, route } from "../lib/dom.js";
import { basis, score } from "../lib/scores.js";
import { button, figures, link, table } from "../lib/ui.js";
import { modelName, plain } from "../lib/words.js";
import { auditView } from "./audit.js";
import { trainedDetector } from "./detectors.js";
import { exported, imported, undone } from "./imported.js";
import { startJob } from "./jobs.js";
import { activate, activateDraft, comparisonText, goBack, loadModels } from "./models.js";

const PROTOCOLS = { lookup: "As the service answers", retrieval: "By the nearest picture alone", "linear-probe": "With a linear classifier", "fine-tune": "After fine-tuning" };
const CANDIDATES = { quantised: "The active model, quantised", distilled: "A small model, distilled", contrastive: "A small model, trained", "contrastive-large": "A large model, trained" };

const notes = (texts) => texts.map((text) => h("p.notice.warn", plain(text)));
const nameOf = (id) => modelName(id, "a deleted model");

/** Returns the button that activates a model, or the reason why there is none. */
function activator(models, id) {
  const model = models.find((each) => each.id === id);
  if (!model || model.active) return h("span", model ? `${model.name} is active.` : "The model has since been deleted.");
  return button(`Activate ${model.name}`, () => activate(id), ".primary");
}

function scored({ id, kind, result }, models) {
  const count = result.queries?.used;
  const row = (protocol, scores, when = "") => [(PROTOCOLS[protocol] ?? protocol) + when, score(scores.top1, count), score(scores.top5, count)];
  const rows = Object.entries(result.protocols).map(([protocol, scores]) => row(protocol, scores));
  if ("top1" in result.untrained) rows.splice(1, 0, row(Object.keys(result.protocols)[0], result.untrained, ", before training"));
  rows.sort(([a], [b]) => (b === PROTOCOLS.lookup) - (a === PROTOCOLS.lookup));
  return [
    result.comparison && h("p", comparisonText(result.model, result.comparison)),
    rows.length > 0 && [table([nameOf(result.model), "First answer right", "Among the first five"], rows), h("small", basis(count))],
    notes(result.warnings),
    h(".row", kind !== "evaluate" && activator(models, result.model), link("Compare models", "#/models", ".button"), link("Download the report", `v1/jobs/${id}/report`, ".button")),
  ];
}

function scoredLive({ model, precision, metrics, queries, warnings }) {
  const figure = (name, count, label) => count > 0 && [score(metrics[name], count), `${label}, of ${number(count)}`];
  return [
    h("p", `Against the catalogue, with ${nameOf(model)} and a precision of ${percent(precision)}.`),
    figures(
      figure("top1", queries.used, "first answers right"),
      figure("known_matched", queries.used, "of your products rightly matched"),
      figure("match_precision", queries.matches, "of the matches right"),
      figure("strangers_matched", queries.strangers, "of other products matched"),
    ),
    notes(warnings),
  ];
}

function advised({ parameters, result }, models) {
  const { candidates, queries, minutes_needed: needed } = result;
  const trained = candidates.filter(({ epochs }) => epochs);
  const ran = trained.length ? h("p", `It trained ${counted(trained.length, "model")}, and scored ${number(candidates.length)} in all.`) : h("p.notice.warn", `Nothing was trained. It only scored ${counted(candidates.length, "model")}.`);
  const longer = needed && h(".row", h("span", `In ${counted(parameters.minutes, "minute")}, not everything could run.`), button(`Improve for ${needed} minutes`, () => startJob({ ...parameters, kind: "improve", minutes: needed }), trained.length ? "" : ".primary"));
  const advice = (aim, id) => h(".row", h("strong", `For ${aim}:`), id === result.active ? `nothing clearly beat ${nameOf(id)}.` : activator(models, id));
  const draft = result.draft !== result.active_draft && models.find(({ id, draft: isDraft }) => id === result.draft && !isDraft);
  const row = (each) => [
    [CANDIDATES[each.name] ?? nameOf(each.name), each.epochs > 0 && h("div", h("small", counted(each.epochs + each.last_epochs, "epoch")))],
    score(each.top1, queries.used),
    each.top1_unseen_skus !== null && score(each.top1_unseen_skus, queries.of_unseen_skus),
    number(each.crops_per_second),
  ];
  const retrained = candidates.filter((each) => each.last_epochs).map((each) => ` ${nameOf(each.model)} was then trained on those too, and may now do better.`);
  return [
    ran,
    longer,
    candidates.length > 1 && [advice("accuracy", result.model), advice("speed", result.fastest)],
    draft && h(".row", h("strong", "For quicker scans:"), button(`Use ${draft.name}`, () => activateDraft(draft.id), ".primary")),
    table(["Model", "First answer right", "For SKUs left out of training", "Pictures a second"], candidates.map(row)),
    h("small", basis(queries.used), retrained),
    notes(result.warnings),
  ];
}

function activated({ result: { model: id, previous, draft, note } }, models) {
  const model = models.find((each) => each.id === id);
  if (!model) return h("p", "The model that this activated has since been deleted.");
  const since = !(draft ? model.draft : model.active) && h("p.notice", "Another model has taken its place since.");
  if (draft) {
    const earlier = !since && models.find((each) => each.id === previous && each !== model && !each.active);
    return [h("p", `${model.name} was chosen to speed up scans. ${plain(note)}`), since, earlier && h(".row", button(`Go back to ${earlier.name}`, () => activateDraft(previous)))];
  }
  const isDetector = model.task === "detection";
  const next = [isDetector && link("Scan a shelf", "#/scan", ".button.primary"), goBack(models, model.task)];
  return [h("p", `${isDetector ? "Scans" : "Lookups"} were switched to ${model.name}.`), since || h(".row", next)];
}

const withModels = (view) => async (job) => view(job, await loadModels());

const VIEWS = {
  import: imported,
  "undo-import": undone,
  "export-catalogue": exported,
  train: withModels(scored),
  sweep: withModels(scored),
  evaluate: withModels((job, models) => (job.result.protocols.live ? scoredLive(job.result) : scored(job, models))),
  improve: withModels(advised),
  train_detector: withModels(trainedDetector),
  activate: withModels(activated),
  "add-dataset": ({ result }) => [auditView(result), h(".row", link("Train on it", route`#/training?dataset=${result.dataset}`, ".button.primary"))],
  calibrate: () => h(".row", link("See the catalogue's health", "#/health", ".button")),
  "export-index": (job) => h(".row", link("Download the index", `v1/jobs/${job.id}/index`, ".button")),
};

export const resultOf = async (job) => VIEWS[job.kind]?.(job);
