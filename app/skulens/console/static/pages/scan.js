// One scan: its progress, and then its shelf.

import { api, may } from "../lib/api.js";
import { fill, h, route, when } from "../lib/dom.js";
import { badge, button, confirm, dialog, empty, form, go, input, reload, submit, toast } from "../lib/ui.js";
import { isUnderWay } from "../parts/jobs.js";
import { faultsView } from "../parts/scan/faults.js";
import { followScan, scanDeleter, titleOfScan } from "../parts/scan/record.js";
import { unsavedEdits } from "../parts/scan/outbox.js";
import { progressView } from "../parts/scan/progress.js";
import { shelfView } from "../parts/scan/shelf.js";
import { trainingOffer } from "../parts/scan/training.js";
import { openPlanogram } from "./planograms.js";

const POLL_SECONDS = 0.25;

export async function scanPage({ name: id, query, signal }) {
  const path = route`scans/${id}`;
  const first = await api.get(path);
  const [actions, offer, body] = [h(".row"), h(".stack"), h(".stack")];
  let shelf;
  const showsFaults = Boolean(first.planogram) && query.get("view") !== "counts";
  const countsAddress = route`#/scans/${id}?view=counts`;

  async function makePlanogram(scan) {
    const name = input("Name", "name", { required: true, maxLength: 200, value: scan.shelf ?? "" }, "Later scans can be checked against this shelf as it stands now.");
    const made = await dialog("Make a planogram", (close, cancel) => form((fields) => api.post(`${path}/planogram`, fields).then(close), name, submit("Make it", cancel)));
    if (made) openPlanogram(made);
  }

  async function vouch() {
    if (unsavedEdits(id).length) throw new Error("Some corrections have not been saved yet. Confirm once they are.");
    const consequence = "Do so once every product has a box. The boxes that a person has named become pictures of their products, and all boxes can teach the detector.";
    if (!(await confirm("Confirm this scan?", consequence, "Confirm"))) return;
    shelf.replace(await api.post(`${path}/confirm`));
    toast("The scan is confirmed.");
    fill(offer, await trainingOffer(signal));
  }

  function showActions(scan) {
    const confirmable = scan.state === "succeeded" && !scan.confirmed_at && !scan.photos[0].cleared && may("operator") && !showsFaults;
    const view = (text, address, isShown) => h("button", { type: "button", "aria-pressed": isShown, onclick: () => go(address) }, text);
    const views = scan.planogram && h(".switch", view("Faults", route`#/scans/${id}`, showsFaults), view("Counts", countsAddress, !showsFaults));
    const confirmed = scan.confirmed_at && [badge("Confirmed", "good"), may("operator") && button("Make a planogram", () => makePlanogram(scan))];
    fill(actions, views, confirmed, confirmable && button("Confirm", vouch, ".primary"), scanDeleter(scan, () => go("#/scans")));
  }

  async function showEnd(scan) {
    if (signal.aborted) return;
    if (scan.state === "succeeded" && showsFaults) {
      return fill(body, await faultsView(scan, { signal, onCorrect: (item) => go(`${countsAddress}${route`&item=${item}`}`) }));
    }
    if (scan.state === "succeeded") {
      shelf = shelfView(scan, { signal, onChange: showActions, item: query.get("item") });
      return fill(body, shelf.element);
    }
    const retry = !scan.photos[0].cleared && scan.error.code !== "file_lost" && button("Try again", () => api.post(`${path}/retry`).then(reload), ".primary");
    fill(body, empty("The scan failed", scan.error.detail, retry));
  }

  showActions(first);
  if (isUnderWay(first)) {
    const progress = progressView(first);
    fill(body, progress.element);
    followScan(first, signal, progress.show, POLL_SECONDS).then(showEnd).catch((error) => fill(body, empty("This scan cannot be shown", error.message)));
  } else {
    await showEnd(first);
  }
  const about = h("small", when(first.taken_at), first.assortment && ` · Assortment ${first.assortment}`);
  return [h(".row.spread.scan-heading", h("div", h("h1", titleOfScan(first)), about), actions), offer, body];
}
