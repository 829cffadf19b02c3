// Whether scans ask a small draft encoder first, what that measured, and the choice of that encoder.

import { api } from "../lib/api.js";
import { h, percent } from "../lib/dom.js";
import { button, card, dialog, field, figures, form, reload, select, submit } from "../lib/ui.js";
import { plain } from "../lib/words.js";
import { activateDraft } from "./models.js";

export function cascadeCard({ cascade, cascade_status: status }, encoders) {
  const toggle = button(cascade ? "Turn off" : "Turn on", () => api.patch("calibration", { cascade: !cascade }).then(reload));
  const others = encoders.filter(({ active, draft }) => !(active || draft));

  async function choose() {
    const choice = field("Draft encoder", select("model", others.map(({ id, name }) => [id, name])));
    const chosen = await dialog("Choose the draft encoder", (close, cancel) => form(({ model }) => close(model), choice, h("small", "Only a model that is much quicker than the active one saves time."), submit("Continue", cancel)));
    if (chosen) await activateDraft(chosen);
  }

  return card(
    null,
    h(".row.spread", h("h2", "Quicker scans"), h(".row", cascade && button("Choose the draft", choose), toggle)),
    h("p.quiet", plain(status.note)),
    status.in_use &&
      figures(
        [percent(status.top1), "first answers right"],
        [percent(status.top1_without), "without the draft"],
        [percent(status.escalated, 0), "needed the active model"],
      ),
    status.in_use && h("small", "On held-out pictures of your catalogue. Products on a shelf are often harder."),
  );
}
