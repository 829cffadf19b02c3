// The layout of a box editor: the photo stays in view, with a panel beside it or, on a phone, below it.

import { h } from "../../lib/dom.js";

/** Returns the layout, and its places to fill: `tools` and `key` under the photo, and the `panel`. */
export function workspace(editor) {
  const [tools, key, panel] = [h(".row.tools"), h("div"), h(".stack.panel")];
  const element = h(".workspace", h(".stage", editor.frame, h(".row.spread.toolbar", tools, editor.zoomButtons), key), panel);

  // A press changes the panel, so the second click of a double click would press something else.
  const dropSecondClick = (event) => {
    if (event.detail < 2 || event.target.closest(".steps, input, label")) return;
    event.stopPropagation();
    event.preventDefault();
  };
  panel.addEventListener("click", dropSecondClick, { capture: true });

  /** Scrolls so that the top of the panel is seen. A wide screen that shows it already stays as it is. */
  function showPanel() {
    const below = panel.getBoundingClientRect().left - element.getBoundingClientRect().left < 100;
    if (below || element.getBoundingClientRect().top < 0) element.scrollIntoView();
  }

  return { element, tools, key, panel, showPanel };
}
