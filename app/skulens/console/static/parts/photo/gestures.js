// Taps, drags, pinches and the wheel, from a mouse, a pen or fingers.

import { between, centreOf, distance, minus } from "./geometry.js";

const TAP_SLACK = 7; // pixels that a tap may move

/**
 * Calls `tap(point)`, `pan(by)` and `zoom(factor, point)`, with points in the element's own pixels.
 * `grab(point)` may claim a drag, by returning `{move(point), end(point), cancel()}`. Any other drag pans.
 */
export function watchGestures(element, { tap, grab, pan, zoom }) {
  const pointers = new Map();
  let press = null; // of a single pointer: {start, drag, dragging}

  const pointOf = (event) => {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const abandon = () => {
    press?.drag?.cancel();
    press = null;
  };

  element.onpointerdown = (event) => {
    if (event.button > 1) return;
    if (event.isPrimary) pointers.clear();
    const start = pointOf(event);
    pointers.set(event.pointerId, start);
    element.setPointerCapture(event.pointerId);
    abandon(); // a second finger turns a drag into a pinch
    const onlyPans = event.button === 1 || event.shiftKey;
    if (pointers.size === 1 && !onlyPans) press = { start, drag: grab(start), dragging: false };
  };

  element.onpointermove = (event) => {
    const [before, point] = [pointers.get(event.pointerId), pointOf(event)];
    if (!before) return;
    if (press && !press.dragging && distance(press.start, point) < TAP_SLACK) return;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, point);
    if (press) press.dragging = true;
    if (press?.drag) return press.drag.move(point);
    if (!other) return pan(minus(point, before));
    const [from, to] = [before, point].map((each) => centreOf(between(each, other)));
    zoom(Math.max(distance(point, other), 1) / Math.max(distance(before, other), 1), from);
    pan(minus(to, from));
  };

  element.onpointerup = (event) => {
    if (!pointers.delete(event.pointerId) || !press) return;
    const [{ start, drag, dragging }, point] = [press, pointOf(event)];
    press = null;
    if (dragging || distance(start, point) >= TAP_SLACK) drag?.end(point);
    else tap(start);
  };

  element.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    abandon();
  };

  const wheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), pointOf(event)); // a touchpad's pinch sets ctrlKey
  };
  element.addEventListener("wheel", wheel, { passive: false });
  // A tap may scroll the page. The click that follows it would then press whatever has come under the finger.
  element.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
}
