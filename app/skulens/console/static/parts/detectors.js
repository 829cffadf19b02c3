// Detectors: their list, what came of training one, and switching the one that scans use.

import { api } from "../lib/api.js";
import { counted, h, percent, route } from "../lib/dom.js";
import { pointsOf } from "../lib/scores.js";
import { badge, button, confirm, go, link, table } from "../lib/ui.js";

const SCORES = { ap50: "Overall score (AP50)", recall: "Products found", precision: "Boxes that are products" };

const heldOut = ({ photos, composed }) => (composed ? counted(photos, "composed shelf", "composed shelves") : counted(photos, "held-out photo"));

export async function activateDetector(id) {
  const { name, active, detector_comparison: comparison } = await api.get(route`models/${id}`);
  if (active) throw new Error(`${name} is the active detector already.`);
  const worse = comparison && comparison.ap50 < comparison.active_ap50;
  const evidence = comparison
    ? `On the same ${heldOut(comparison)} it scored ${percent(comparison.ap50)}, and the active detector ${percent(comparison.active_ap50)}.`
    : "It has not been scored on the same photos as the active detector.";
  if (await confirm(`Switch to ${name}?`, `${evidence} Past scans stay as they are, and you can go back.`, worse ? "Switch all the same" : "Switch")) {
    go(route`#/jobs/${(await api.post(route`models/${id}/activate`)).id}`);
  }
}

/** Returns a detector's three cells of the list. It has a score only beside the active one's on the same photos. */
export function detectorScores({ active, detector_comparison: comparison }) {
  if (!comparison) return [h("small", active ? "Shown beside each detector that is trained from it" : "Not scored on the same photos"), null, null];
  const { ap50, active_ap50: theirs, dataset } = comparison;
  return [[percent(ap50), h("div", h("small", `${heldOut(comparison)} of ${dataset}`))], percent(theirs), badge(pointsOf(ap50 - theirs))];
}

/** The result of a `train_detector` job. */
export function trainedDetector({ result }, models) {
  const { metrics, baseline, held_out: exam } = result;
  const advice = adviceOn(result, models.filter(({ task }) => task === "detection"));
  const rows = Object.entries(SCORES).map(([score, label]) => [label, percent(metrics[score]), percent(baseline[score])]);
  const basis = `Both were scored on the same ${heldOut(exam)}, with ${counted(exam.boxes, "product")}.`;
  const caution = exam.composed && " Those are made of the catalogue's pictures, so real photos may score otherwise.";
  return [advice, table(["Score", "New detector", "Active when it was trained"], rows), h("p", basis, caution), h("p.quiet", result.summary)];
}

function adviceOn({ model, start, recommended }, detectors) {
  const [trained, active] = [detectors.find(({ id }) => id === model), detectors.find((each) => each.active)];
  const all = link("All models", "#/models", ".button");
  if (!trained) return h("p.notice", "The new detector has since been deleted.");
  if (trained.active) return [h("p.notice.good", "Scans use the new detector now."), h(".row", all)];
  const offer = (tone, text, label, classes) => [h(`p.notice${tone}`, text), h(".row", button(label, () => activateDetector(model), classes), all)];
  if (active.id !== start) return offer("", `Scans have since been switched to ${active.name}, which these scores say nothing about.`, "Switch to the new detector");
  if (recommended) return offer(".good", "Switching is recommended: the new detector scored better.", "Switch to the new detector", ".primary");
  return offer(".warn", "Keep the active detector: these scores do not show the new one to be better.", "Switch all the same");
}
