// Building elements. A string only ever becomes a text node, so users' text stays text.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.button", {href}, "Open")`. The properties may be left out, and so may any child. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  element.append(...present(children));
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (name.includes("-") || name === "list" || name === "capture") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const percent = (share, digits = 1) => (typeof share === "number" ? `${(100 * share).toFixed(digits)}%` : "");
export const when = (time) => time && new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** `route`skus/${code}`` escapes what is put into it. */
export const route = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));
