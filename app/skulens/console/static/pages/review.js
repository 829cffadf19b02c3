// Working through the crops that lookups were unsure of: one at a time, or a group of look-alikes at a time.

import { api } from "../lib/api.js";
import { counted, h } from "../lib/dom.js";
import { button, dialog, empty, form, heading, input, link, reload, submit } from "../lib/ui.js";
import { worklist } from "../parts/worklist.js";

const SUGGESTED_LIMIT = 1000;

/** One crop is fetched at a time, so that its candidates know of every earlier answer. */
const cropFetcher = (proposed) => async (trail) => {
  const [queue, { items: [crop], next }] = await Promise.all([api.get("review"), api.get("review/crops", { limit: 1, cursor: trail.at(-1), proposed })]);
  return { queue, next, total: proposed ? queue.proposals : queue.crops, current: crop && { ...crop, crops: [crop.id] } };
};

async function fetchGroup(trail) {
  const [queue, { items: groups }] = await Promise.all([api.get("review"), api.get("review/groups")]);
  return { queue, next: trail.length + 1 < groups.length, total: groups.length, current: groups[trail.length] };
}

function editSettings({ limit, days }) {
  const save = (fields) => api.patch("review", { limit: Number(fields.limit), days: Number(fields.days) });
  return dialog("Keeping crops for review", (close, cancel) =>
    form(
      (fields) => save(fields).then(close).then(reload),
      input("Keep at most", "limit", { type: "number", min: 0, max: 5000, required: true, value: limit }, "0 keeps no more."),
      input("For how many days", "days", { type: "number", min: 1, max: 365, required: true, value: days }),
      submit("Save", cancel),
    ),
  );
}

/** Returns what stands in place of a list that has nothing to show. */
function nothingToShow(queue, { none, advice, needsKeeping = true }) {
  if (queue.crops) {
    const waiting = `${counted(queue.crops, "crop is", "crops are")} still waiting, to be taken one at a time.`;
    return empty(none, waiting, link("Review them", "#/review", ".button.primary"));
  }
  if (queue.limit || !needsKeeping) return empty("All done", advice);
  const start = button("Start keeping them", () => editSettings({ ...queue, limit: SUGGESTED_LIMIT }), ".primary");
  return empty("Unsure crops are not kept", "Keep the crops that lookups are not sure of, and say here what they show. Each answer makes the next lookup better.", start);
}

const reviewPage = (title, fetchCase, texts) => async ({ signal }) => [
  heading(title, button("Settings", async () => editSettings(await api.get("review")))),
  h("div", await worklist({ fetchCase, signal, nothing: (queue) => nothingToShow(queue, texts) })),
];

export const cropsPage = reviewPage("Unsure crops", cropFetcher(false), { none: "A crop has just arrived", advice: "Nothing is waiting. Crops that a lookup is not sure of will appear here." });
export const proposalsPage = reviewPage("Proposals", cropFetcher(true), { none: "No proposal is waiting", advice: "Nothing is waiting. What people with a field key propose appears here.", needsKeeping: false });
export const groupsPage = reviewPage("Unknown products", fetchGroup, { none: "No unknown crop has a look-alike", advice: "Nothing is waiting. When a product that you have not registered is seen twice, it appears here." });
