// The parts that every page is made of.

import { fill, h } from "./dom.js";
import { withLabels } from "./words.js";

export const reload = () => void dispatchEvent(new HashChangeEvent("hashchange"));
export const go = (hash) => (location.hash === hash ? reload() : location.assign(hash));

export function toast(text, tone = "good") {
  const message = h(`p.notice.${tone}`, text);
  fill(document.getElementById("toasts"), message);
  setTimeout(() => message.remove(), ["good", "plain"].includes(tone) ? 4000 : 12000);
}

export const complain = (error) => toast(error.message, "bad");

/** Does `work` unless these buttons are at work already. They keep the focus meanwhile, which disabled ones would lose. */
async function oneAtATime(buttons, work) {
  if (buttons.some(({ ariaDisabled }) => ariaDisabled)) return;
  for (const each of buttons) each.ariaDisabled = true;
  try {
    await work();
  } finally {
    for (const each of buttons) each.ariaDisabled = null;
  }
}

/** It cannot be pressed again while `action` is at work, and a failure is shown. */
export function button(label, action, classes = "") {
  const element = h(`button${classes}`, { type: "button" }, label);
  element.onclick = () => oneAtATime([element], action).catch(complain);
  return element;
}

/** `submit` is given the fields by name, and the button that was pressed. A failure stays in the form. */
export function form(submit, ...children) {
  const fault = h("p.notice.bad", { role: "alert" });
  const element = h("form.stack", children, fault);
  element.onsubmit = async (event) => {
    event.preventDefault();
    fill(fault);
    try {
      await oneAtATime([...element.querySelectorAll("button:not([type=button])")], () => submit(Object.fromEntries(new FormData(element)), event.submitter));
    } catch (error) {
      fill(fault, withLabels(error.message, element));
      fault.scrollIntoView({ block: "nearest" });
    }
  };
  return element;
}

export const field = (label, control, hint) => h("label", h("span", label), control, hint && h("small", hint));
export const input = (label, name, options = {}, hint) => field(label, h("input", { name, ...options }), hint);
export const submit = (label, ...others) => h(".row", h("button.primary", label), others);

/** Each choice is a value, or a value and its text. */
export function select(name, choices, value) {
  const options = choices.map((choice) => [choice].flat()).map(([own, text]) => h("option", { value: own }, text ?? own));
  return h("select", { name, value }, options);
}

/** Resolves to what `build` closes it with, or to null. */
export function dialog(title, build) {
  return new Promise((resolve) => {
    let result = null;
    const element = h("dialog.card", { "aria-label": title });
    const close = (value) => {
      result = value;
      element.close();
    };
    const cancel = h("button", { type: "button", onclick: () => close(null) }, "Cancel");
    element.append(h(".stack", h("h2", title), build(close, cancel)));
    element.onclose = () => {
      element.remove();
      resolve(result);
    };
    document.body.append(element);
    element.showModal();
  });
}

export function confirm(question, consequence, verb) {
  const yes = (close) => h("button.primary", { onclick: () => close(true) }, verb);
  return dialog(question, (close, cancel) => [h("p.quiet", consequence), h(".row", yes(close), cancel)]);
}

/** A button that asks first. */
export function deleter(verb, question, consequence, action, classes = "") {
  return button(verb, async () => (await confirm(question, consequence, verb)) && action(), `.danger${classes}`);
}

export const heading = (title, ...actions) => h(".row.spread", h("h1", title), h(".row", actions));
export const card = (title, ...children) => h("section.card.stack", title && h("h2", title), children);
export const link = (text, href, classes = "") => h(`a${classes}`, { href }, text);
export const badge = (text, tone = "") => h(`span.badge${tone && "."}${tone}`, text);
export const empty = (title, advice, ...actions) => h(".card.stack.empty", h("h2", title), h("p", advice), h(".row", actions));
export const figures = (...pairs) => h(".figures", pairs.filter(Boolean).map(([value, label]) => h("p", h("strong", value), h("small", label))));

export function picture(reference, alt = "") {
  if (!reference) return h(".picture", "No picture");
  return h("img.picture", { loading: "lazy", alt, src: `v1/references/${reference}/thumbnail` });
}

/** With many columns, each row becomes a block on a narrow screen. */
export function table(headings, rows, classes = "") {
  const cells = (row) => h("tr", row.map((cell, i) => h("td", { "data-heading": headings[i] }, cell)));
  const head = h("thead", h("tr", headings.map((text) => h(text ? "th" : "td", text))));
  return h(`.scroll${classes}`, { tabIndex: classes.includes(".tall") ? 0 : null }, h(headings.length > 3 ? "table.stacked" : "table", head, h("tbody", rows.map(cells))));
}
