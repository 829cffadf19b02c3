// Saying what waiting crops show, a case at a time, by touch or by key. A case is one crop or a group of look-alikes.

import { api } from "../lib/api.js";
import { counted, fill, h, number } from "../lib/dom.js";
import { noteFocus, restoreFocus } from "../lib/place.js";
import { button, card, confirm, toast } from "../lib/ui.js";
import { undoChange } from "./changes.js";
import { candidates, chooseSku, newSku } from "./choosing.js";

const KEY_SIGNS = { ArrowLeft: "←", ArrowRight: "→" };

const imageOf = (crop) => `v1/review/crops/${crop}/image`;
const proposed = ({ key, sku, name, is_new: isNew }) => `${key} says that it is ${isNew ? "a new product, " : ""}${name} (${sku}).`;

/** Files those of the crops that still wait. Resolves to the service's answer, which has no pictures if none did. */
async function fileCrops(crops, body) {
  try {
    return crops.length ? await api.post("review/resolve", { crops, ...body }) : { references: [] };
  } catch (error) {
    if (!error.problem?.crops) throw error;
    return fileCrops(crops.filter((crop) => !error.problem.crops.includes(crop)), body);
  }
}

function tellFiled({ references }, sent, name) {
  const [added, gone] = [references.filter(({ created }) => created).length, sent - references.length];
  const lost = gone > 0 && `${counted(gone, "crop")} had expired, or been dealt with by someone else.`;
  const saved = added ? `Saved ${counted(added, "picture")} under ${name}.` : references.length ? `${name} had that already.` : "Nothing was saved.";
  toast([saved, lost].filter(Boolean).join(" "), lost ? "warn" : added ? "good" : "plain");
}

/**
 * Resolves to the list. `fetchCase(trail)` gives `{current, next, total, queue}`, where `trail` holds the `next` of each skipped case.
 * `nothing(queue)` is shown when there is no case.
 */
export async function worklist({ fetchCase, nothing, signal }) {
  const element = h(".stack");
  let [keys, last] = [new Map(), null]; // `last` is the answer that Undo takes back

  function keyed(name, label, action, classes) {
    keys.set(name, button([label, h("kbd", { ariaHidden: true }, KEY_SIGNS[name] ?? name.toUpperCase())], action, classes));
    return keys.get(name);
  }

  async function undo() {
    await undoChange(last.change);
    toast(`Taken back from ${last.name}.`);
    const { trail } = last;
    last = null;
    await show(trail);
  }

  async function show(trail) {
    const found = await fetchCase(trail);
    if (!found.current && trail.length) return show(trail.slice(0, -1));
    keys = new Map();
    const undoer = last && keyed("u", "Undo", undo);
    const focus = noteFocus(element);
    fill(element, found.current ? caseView(found, trail, undoer) : [h(".row", undoer), nothing(found.queue)]);
    restoreFocus(element, focus);
  }

  function caseView({ current: { crops, matches, proposal, filename }, next, total }, trail, undoer) {
    const ticks = crops.map((crop, i) => h("input", { type: "checkbox", checked: true, value: crop, ariaLabel: `Include crop ${i + 1}` }));
    const ticked = () => {
      const chosen = ticks.filter(({ checked }) => checked).map(({ value }) => value);
      if (!chosen.length) throw new Error("Tick at least one crop.");
      return chosen;
    };
    const resolve = async (body, name) => {
      const sent = ticked();
      const answer = await fileCrops(sent, body);
      tellFiled(answer, sent.length, name);
      last = answer.change && { change: answer.change, name, trail };
      await show(trail);
    };
    const another = async () => {
      const sku = await chooseSku();
      if (sku) await resolve({ sku: sku.sku }, sku.name);
    };
    const dismiss = async () => {
      const chosen = ticked();
      if (!(await confirm(`Dismiss ${counted(chosen.length, "crop")}?`, "Nothing is learnt from that, and it cannot be undone.", "Dismiss"))) return;
      await api.post("review/dismiss", { crops: chosen });
      toast("Dismissed.");
      last = null;
      await show(trail);
    };
    const stepper = (name, label, to) => {
      const control = Object.assign(keyed(name, label, () => show(to)), { disabled: !to });
      control.toggleAttribute("data-repeats");
      return control;
    };
    const steppers = [stepper("ArrowLeft", "Back", trail.length && trail.slice(0, -1)), stepper("ArrowRight", "Skip", next && [...trail, next])];

    const tiles = crops.map((crop, i) => h("label.card.tile", h("img.picture", { loading: "lazy", alt: "", src: imageOf(crop) }), ticks[i]));
    const group = [h("p.quiet", `${number(tiles.length)} crops that look alike. Untick any that show something else.`), h(".grid.tight", tiles)];
    const single = [h("img.large", { alt: "The crop", src: imageOf(crops[0]) }), h("small", filename)];
    const answers = card(
      "What is it?",
      proposal && h(".notice.row.spread", h("span.grow", proposed(proposal)), keyed("a", "Accept", () => resolve({}, proposal.name), ".primary")),
      candidates(matches, (match, i) => keyed(`${i + 1}`, "This", () => resolve({ sku: match.sku }, match.name))),
      h(".row", keyed("s", "Another SKU…", another), keyed("n", "New SKU…", () => newSku((sku) => resolve(sku, sku.name))), keyed("d", "Dismiss", dismiss, ".danger")),
    );
    const place = h("p.quiet", `${number(Math.min(trail.length + 1, total))} of ${number(total)}`);
    return [h(".row.spread", place, h(".row", undoer, steppers)), h(".columns", card(null, crops.length > 1 ? group : single), answers)];
  }

  function onKey(event) {
    const target = keys.get(event.key.length > 1 ? event.key : event.key.toLowerCase());
    const isBusy = document.querySelector("dialog[open]") || element.querySelector("[aria-disabled=true]");
    if (!target || isBusy || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    target.click();
  }

  addEventListener("keydown", onKey, { signal });
  await show([]);
  return element;
}
