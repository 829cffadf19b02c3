// Where a person was on each page of the browser's history, so that Back and a refresh return there.

import { newKey } from "./retry.js";

const places = new Map(); // by the id in a history entry's state
const FOCUSABLE = "a[href], button, input, select, textarea, summary";

/** Returns what is remembered of the present entry: its `scroll`, its `focus`, and how many items each list has `shown`. */
export function currentPlace() {
  if (!history.state?.id) history.replaceState({ id: newKey() }, "");
  const { id } = history.state;
  if (!places.has(id)) places.set(id, { scroll: 0, focus: null, shown: new Map() });
  return places.get(id);
}

/** Changes the address without showing the page again. */
export const setAddress = (hash) => history.replaceState(history.state, "", hash);

const signatureOf = (element) => `${element.tagName} ${element.getAttribute("href") ?? (element.name || element.ariaLabel || element.textContent)}`;
const controlsLike = (container, signature) => [...container.querySelectorAll(FOCUSABLE)].filter((each) => signatureOf(each) === signature);

/** Returns what `restoreFocus` needs to find the focused control in a new rendering, or null if the focus is elsewhere. */
export function noteFocus(container) {
  const focused = document.activeElement;
  if (!container?.contains(focused)) return null;
  const signature = signatureOf(focused);
  return { signature, index: controlsLike(container, signature).indexOf(focused) };
}

/** Focuses the control that was noted, or the last of its kind if that one has gone. Returns it, if there is any. */
export function restoreFocus(container, noted) {
  const controls = noted ? controlsLike(container, noted.signature) : [];
  const control = controls[noted?.index] ?? controls.at(-1);
  control?.focus({ preventScroll: true });
  return control;
}
