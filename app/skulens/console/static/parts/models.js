// What pages share about models: their list, comparing one with the active one, and switching to one.

import { api } from "../lib/api.js";
import { counted, percent, route } from "../lib/dom.js";
import { isEnough, leadOf } from "../lib/scores.js";
import { button, confirm, go } from "../lib/ui.js";
import { learnModelNames, modelName } from "../lib/words.js";
import { activateDetector } from "./detectors.js";

/** Resolves to the encoders and the detectors. From then on, messages call them by their names. */
export async function loadModels() {
  const models = (await Promise.all([api.all("models"), api.all("models", { task: "detection" })])).flat();
  learnModelNames(models);
  return models;
}

export function comparisonText(id, comparison) {
  const { queries, dataset, protocol, top1, active_model: active, active_top1: theirs } = comparison;
  const [own, other] = [id, active].map((each) => modelName(each, "a deleted model"));
  if (!isEnough(queries)) return `Only ${counted(queries, "picture")} of ${dataset} could be used, which is too few to compare ${own} with ${other}.`;
  const how = protocol === "retrieval" ? ", by the nearest picture alone" : "";
  const doubt = leadOf(comparison).isClear ? "That is more than chance." : "That difference may be chance.";
  return `On ${counted(queries, "picture")} of ${dataset}${how}, the first answer is right ${percent(top1)} of the time with ${own}, and ${percent(theirs)} with ${other}. ${doubt}`;
}

const startSwitch = async (path) => go(route`#/jobs/${(await api.post(path)).id}`);

export async function activate(id) {
  const { name, active, comparison } = await api.get(route`models/${id}`);
  if (active) throw new Error(`${name} is the active model already.`);
  const worse = comparison?.meaningful && comparison.top1 < comparison.active_top1;
  const evidence = comparison ? comparisonText(id, comparison) : "It has not been compared with the active model.";
  const consequence = `${worse ? "It scored worse than the active model. " : ""}${evidence} Lookups go on during the switch, and you can go back.`;
  if (await confirm(`Activate ${name}?`, consequence, worse ? "Activate all the same" : "Activate")) await startSwitch(route`models/${id}/activate`);
}

export async function activateDraft(id) {
  const consequence = "Scans will ask it first, and the active model only about the products that it is unsure of. It is checked on your catalogue before the switch.";
  if (await confirm(`Use ${modelName(id)} to speed up scans?`, consequence, "Use it")) await startSwitch(route`models/${id}/activate?draft=true`);
}

/** Returns the button that goes back to the model that served a task until the last switch, if that still exists. */
export function goBack(models, task) {
  const previous = models.find((each) => each.task === task && each.previous);
  return previous && button(`Go back to ${previous.name}`, () => (task === "detection" ? activateDetector : activate)(previous.id));
}
