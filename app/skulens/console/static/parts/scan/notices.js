// What a person should know while correcting a scan.

import { counted, h } from "../../lib/dom.js";
import { button, reload } from "../../lib/ui.js";
import { isLocked } from "./edits.js";
import { discardEdits, outbox, sendEdits, unsavedEdits } from "./outbox.js";

const HINTS = {
  draw: "Drag from corner to corner of each product that has no box.",
  adjust: "Drag the box to move it, or a corner to resize it.",
};

const notice = (tone, text, ...buttons) => h(`.notice.row${tone}`, h("span.grow", text), buttons.length > 0 && h(".row", buttons));

/** `undo` brings back the box that was just removed, if there is one. */
export function noticesOf(scan, { tool, editing, undo }) {
  const confirmed = isLocked(scan) ? "This scan is confirmed. Ask an operator to change it." : "After a change, this scan needs to be confirmed again.";
  return [
    outbox.trouble && heldUp(scan),
    scan.confirmed_at && editing && notice("", confirmed),
    HINTS[tool] && notice("", HINTS[tool]),
    undo && notice("", "You removed a box.", button("Undo", undo)),
  ];
}

function heldUp({ id }) {
  const { length } = unsavedEdits(id);
  const text = `${outbox.trouble.message} ${counted(length, "change is", "changes are")} kept here until it answers, and may not be counted yet.`;
  const discard = () => {
    discardEdits(id);
    reload(); // some may have arrived
  };
  return length > 0 && notice(".warn", text, button("Try now", sendEdits), button("Discard", discard));
}
