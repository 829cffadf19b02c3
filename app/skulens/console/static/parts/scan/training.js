// The offer to train the detector on confirmed scans, and what has come of the last such job.

import { api, may } from "../../lib/api.js";
import { counted, fill, h, percent, route } from "../../lib/dom.js";
import { button, complain, link } from "../../lib/ui.js";
import { follow, isUnderWay, startJob } from "../jobs.js";

const ENOUGH_SCANS = 5; // confirmed since the last training
const MINUTES = 5;

const notice = (text, ...actions) => h(".notice.good.row", h("span.grow", text), actions);

/** Resolves to an element, which is empty if there is nothing to offer or this key may not train. */
export async function trainingOffer(signal) {
  const element = h(".stack");
  if (!may("admin")) return element;
  const { items: jobs } = await api.get("jobs", { kind: "train_detector", limit: 20 });
  const [running, done] = [jobs.find(isUnderWay), jobs.find(({ state }) => state === "succeeded")];
  if (!running) {
    fill(element, (await toTrain(done)) || (await toSwitch(done)));
    return element;
  }
  const [text, open] = [h("span"), link("Open the job", route`#/jobs/${running.id}`, ".button")];
  const show = (job) => {
    if (job.state === "queued") fill(text, "The detector's training is waiting for a worker.");
    else if (job.state === "running") fill(text, `The detector is being trained: ${percent(job.progress.fraction, 0)}.`);
    else fill(text, job.state === "succeeded" ? "The detector has been trained. Its job says whether to switch." : "The detector's training did not finish.");
  };
  follow(running, signal, show).catch(complain);
  fill(element, notice(text, open));
  return element;
}

async function toTrain(last) {
  const { items: scans } = await api.get("scans", { limit: 200 });
  const isNew = ({ confirmed_at: time }) => time && (!last || new Date(time) > new Date(last.created_at));
  if (scans.filter(isNew).length < ENOUGH_SCANS) return null;
  const { pictures } = await api.get("datasets/scans");
  const text = `${counted(pictures, "confirmed scan")} can teach the detector your shelves. Training takes about ${MINUTES} minutes, and nothing changes until you switch.`;
  return notice(text, button("Train the detector", () => startJob({ kind: "train_detector", minutes: MINUTES }), ".primary"));
}

/** A recommendation holds only while the detector that it was measured against is the active one. */
async function toSwitch(last) {
  if (!last?.result.recommended) return null;
  const detectors = await api.all("models", { task: "detection" });
  const holds = detectors.some(({ id }) => id === last.result.model) && detectors.find(({ active }) => active)?.id === last.result.start;
  return holds && notice("A newly trained detector scored better than the active one.", link("See the scores", route`#/jobs/${last.id}`, ".button"));
}
