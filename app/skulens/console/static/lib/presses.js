// A double click or a double tap is one press, even if the first has put another control under the pointer.

const [DOUBLE_MS, MOUSE_PIXELS, TOUCH_PIXELS] = [300, 6, 30];
const MAY_REPEAT = "[data-repeats], [aria-pressed]:not(.choice)"; // steppers and toggles

export function ignoreSecondPresses() {
  let last = null;
  const isSecond = (event) => {
    const reach = event.pointerType === "touch" ? TOUCH_PIXELS : MOUSE_PIXELS;
    const isNear = last && Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) <= reach;
    return event.detail > 1 || (isNear && event.timeStamp - last.timeStamp < DOUBLE_MS);
  };
  const onClick = (event) => {
    const control = event.target.closest("button, a");
    if (!control || !event.detail) return; // a key or a script has no count of clicks
    if (isSecond(event) && !control.matches(MAY_REPEAT)) {
      event.preventDefault();
      event.stopPropagation();
    } else last = event;
  };
  addEventListener("click", onClick, { capture: true });
}
