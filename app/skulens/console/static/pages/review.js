// Working through the crops that lookups were unsure of: one at a time, or a group of look-alikes at a time.

import { api } from "../lib/api.js";
import { counted, fill, h, number } from "../lib/dom.js";
import { button, card, confirm, dialog, empty, form, heading, input, reload, submit, toast } from "../lib/ui.js";
import { candidates, chooseSku, newSku } from "../parts/choosing.js";

const PAGE = 20; // crops are judged by the catalogue as it is when they are fetched, so few at a time
const imageOf = (crop) => `v1/review/crops/${crop}/image`;

const proposed = ({ key, sku, name, is_new: isNew }) => `${key} says that it is ${isNew ? "a new product, " : ""}${name} (${sku}).`;

export async function cropsPage({ signal }) {
  const queue = await api.get("review");
  let cursor = null;
  async function more() {
    if (cursor === false) return [];
    const page = await api.get("review/crops", { limit: PAGE, cursor });
    cursor = page.next ?? false;
    return page.items.map((crop) => ({ crops: [crop.id], matches: crop.matches, proposal: crop.proposal, caption: crop.filename }));
  }
  const none = "Nothing is waiting. Crops that a lookup is not sure of will appear here.";
  return page("Unsure crops", queue, none, { cases: await more(), more, total: queue.crops, signal });
}

export async function groupsPage({ signal }) {
  const [queue, { items: cases }] = await Promise.all([api.get("review"), api.get("review/groups")]);
  const none = "No unknown crop has a look-alike. When a product that you have not registered is seen twice, it appears here.";
  return page("Unknown products", queue, none, { cases, more: async () => [], total: cases.length, signal });
}

function page(title, queue, none, work) {
  const settings = () =>
    dialog("Keeping crops for review", (close, cancel) =>
      form(
        ({ limit, days }) => api.patch("review", { limit: Number(limit), days: Number(days) }).then(close).then(reload),
        input("Keep at most", "limit", { type: "number", min: 0, max: 5000, required: true, value: queue.limit || 1000 }, "0 keeps no more."),
        input("For how many days", "days", { type: "number", min: 1, max: 365, required: true, value: queue.days }),
        submit("Save", cancel),
      ),
    );
  const advice = "Keep the crops that lookups are not sure of, and say here what they show. Each answer makes the next lookup better.";
  const nothing = queue.limit ? empty("All done", none) : empty("Unsure crops are not kept", advice, button("Start keeping them", settings, ".primary"));
  return [heading(title, button("Settings", settings)), worklist(work, nothing)];
}

function worklist({ cases, more, total, signal }, nothing) {
  const element = h(".stack");
  let [at, keys] = [0, {}];

  async function move(to) {
    if (to >= cases.length) cases.push(...(await more()));
    at = Math.max(Math.min(to, cases.length - 1), 0);
    show();
  }

  function show() {
    keys = {};
    if (!cases.length) return fill(element, nothing);
    const current = cases[at];
    const ticks = current.crops.map((crop) => h("input", { type: "checkbox", checked: true, value: crop, "aria-label": "Include" }));
    const ticked = () => ticks.filter(({ checked }) => checked).map(({ value }) => value);
    const key = (name, label, action, classes) => (keys[name] = button([label, " ", h("kbd", { ArrowLeft: "←", ArrowRight: "→" }[name] ?? name.toUpperCase())], action, classes));

    /** Crops that were not ticked stay in the queue. */
    async function settle(action, body, told) {
      const crops = ticked();
      if (!crops.length) throw new Error("Tick at least one crop.");
      await api.post(`review/${action}`, { crops, ...body }).catch((error) => {
        if (error.code !== "crop_not_found") throw error;
        told = "Someone else has dealt with that, or it has expired.";
      });
      toast(told);
      cases.splice(at, 1);
      total -= 1;
      await move(at);
    }
    const resolve = (sku, name) => settle("resolve", { sku: sku.sku, name }, `Saved under ${sku.name}.`);
    const another = () => chooseSku().then((sku) => sku && resolve(sku));
    const dismiss = async () => (await confirm(`Dismiss ${counted(ticked().length, "crop")}?`, "It is deleted, and nothing is learnt from it.", "Dismiss")) && settle("dismiss", {}, "Dismissed.");

    const tiles = current.crops.map((crop, i) => h("label.card.tile", h("img.picture", { loading: "lazy", alt: "", src: imageOf(crop) }), ticks[i]));
    const shown = current.crops.length > 1
      ? [h("p.quiet", `${number(tiles.length)} crops that look alike. Untick any that show something else.`), h(".grid.tight", tiles)]
      : [h("img.large", { alt: "The crop", src: imageOf(current.crops[0]) }), h("small", current.caption)];
    fill(
      element,
      h(".row.spread", h("p.quiet", `${number(at + 1)} of ${number(Math.max(total, cases.length))}`), h(".row", key("ArrowLeft", "Back", () => move(at - 1)), key("ArrowRight", "Skip", () => move(at + 1)))),
      h(
        ".columns",
        card(null, shown),
        card(
          "What is it?",
          current.proposal && h(".notice.row.spread", h("span.grow", proposed(current.proposal)), key("a", "Accept", () => settle("resolve", {}, `Saved under ${current.proposal.name}.`), ".primary")),
          candidates(current.matches, (match, i) => key(`${i + 1}`, "This", () => resolve(match))),
          h(".row", key("s", "Another SKU…", another), key("n", "New SKU…", () => newSku((sku) => resolve(sku, sku.name))), key("d", "Dismiss", dismiss, ".danger")),
        ),
      ),
    );
  }

  function press(event) {
    const target = keys[event.key.length > 1 ? event.key : event.key.toLowerCase()];
    const busy = document.querySelector("dialog[open]") || element.querySelector("button:disabled");
    if (!target || busy || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    target.click();
  }
  addEventListener("keydown", press, { signal });
  show();
  return element;
}
