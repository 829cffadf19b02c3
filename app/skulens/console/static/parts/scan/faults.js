// A scan against its planogram: the picture with its faults marked, and what to do in walking order.

import { api } from "../../lib/api.js";
import { counted, fill, h, number, percent, route, when } from "../../lib/dom.js";
import { badge, button, card, link } from "../../lib/ui.js";
import { boxEditor } from "../photo/editor.js";
import { legend } from "../photo/legend.js";
import { titleOfKind } from "../photo/paint.js";
import { workspace } from "../photo/workspace.js";
import { boxOf, photoLoader, sizeOf } from "./photo.js";

const TONES = { fill: "bad", move: "warn", remove: "bad", check: "" };
const STATES = { ok: "right", empty: "empty", wrong: "wrong", unsure: "unsure", not_visible: "not in the photo" };

/** Resolves to the view. `onCorrect(item)` is called with the id of a box whose product a person wants to set. */
export async function faultsView(scan, { signal, onCorrect }) {
  const found = await api.get(route`scans/${scan.id}/compliance`);
  const { cleared } = scan.photos[0];
  const marks = found.actions.flatMap(({ kind, places, detail }, step) => places.map((place, i) => ({ id: `${step} ${i}`, box: boxOf(place), kind, label: detail, step: step + 1 })));
  for (const same of Map.groupBy(marks, ({ box }) => `${box}`).values()) for (const mark of same) mark.tag = same.map(({ step }) => step).join(", ");
  const editor = boxEditor({ size: sizeOf(scan), signal, onChoose: (id) => choose(marks.find((mark) => mark.id === id)?.step ?? 0, id), onZoom: (scale) => photo?.sharpen(scale) });
  const photo = cleared ? null : photoLoader(scan, signal, (image) => editor.show({ image, loading: false }));
  const layout = workspace(editor);
  let chosen = 0; // a step, from 1

  const steps = found.actions.map((action, index) => {
    const step = index + 1;
    const toggle = h("button.count", { type: "button", onclick: () => choose(step === chosen ? 0 : step) }, h("strong.step", step), h("span.grow", action.detail), badge(titleOfKind(action.kind), TONES[action.kind]));
    const correct = action.items.length > 0 && h(".row", { hidden: true }, button(action.kind === "check" ? "Say what it is" : "It was mistaken", () => onCorrect(action.items[0]), ".small"));
    return { toggle, correct, element: h("li", toggle, correct) };
  });

  function choose(step, id = null) {
    chosen = step;
    const own = marks.filter((mark) => mark.step === step);
    const targets = (found.actions[step - 1]?.to ?? []).map((place, i) => ({ id: `to ${i}`, box: boxOf(place), kind: "fill", label: "Here" }));
    editor.show({ marks: [...marks, ...targets], chosen: id, highlighted: own.length ? new Set([...own, ...targets].map((mark) => mark.id)) : null });
    if (own.length && !id) editor.reveal(own[0].box);
    for (const [i, { toggle, correct }] of steps.entries()) {
      toggle.ariaPressed = i + 1 === step;
      if (correct) correct.hidden = i + 1 !== step;
    }
    if (id) steps[step - 1]?.element.scrollIntoView({ block: "nearest" });
  }

  const todo = steps.length ? h("ol.steps-list", steps.map(({ element }) => element)) : h("p.quiet", "No fault was found.");
  fill(layout.key, legend(marks));
  fill(layout.panel, found.warnings.map(({ detail }) => h("p.notice.warn", detail)), score(found), found.since && putRight(found), card("To do", todo));
  editor.show({ loading: !cleared });
  choose(0);
  return layout.element;
}

function score({ planogram, version, score, totals, extra, outside }) {
  const states = Object.entries(STATES).filter(([state]) => totals[state]).map(([state, words]) => `${number(totals[state])} ${words}`);
  const extras = extra.length > 0 && ` ${counted(extra.length, "product is", "products are")} extra.`;
  const beside = outside.length > 0 && ` ${counted(outside.length, "product stands", "products stand")} outside the plan, and ${outside.length > 1 ? "are" : "is"} not judged.`;
  return card(
    null,
    h("div", h("h2", score === null ? "No position could be judged" : `${percent(score, 0)} as planned`), h("small", link(planogram, route`#/planograms/${planogram}`), `, version ${version}`)),
    h("p", `Positions: ${states.join(", ")}.`, extras, beside),
  );
}

function putRight({ since, names }) {
  const lines = since.put_right.map(({ row, sku, facings }) => h("li", `Row ${row}: ${facings} × ${names[sku] ?? sku}`));
  if (since.fewer_extra) lines.push(h("li", `${counted(since.fewer_extra, "extra product")} fewer`));
  const about = h("small", "Since ", link(when(since.taken_at), route`#/scans/${since.scan}`), since.score !== null && `, when it was ${percent(since.score, 0)}`);
  return card(null, h("div", h("h2", "Put right"), about), lines.length ? h("ul.names", lines) : h("p.quiet", "Nothing."));
}
