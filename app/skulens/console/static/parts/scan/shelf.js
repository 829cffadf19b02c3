// A finished scan: the photo with its boxes, and beside it the counts or the box that is being corrected.

import { api, may } from "../../lib/api.js";
import { counted, fill, h, route } from "../../lib/dom.js";
import { button, card, complain, toast } from "../../lib/ui.js";
import { newSku } from "../choosing.js";
import { boxEditor } from "../photo/editor.js";
import { legend } from "../photo/legend.js";
import { workspace } from "../photo/workspace.js";
import { editsOf, isLocked, marksOf } from "./edits.js";
import { itemView, titleOfMark } from "./item.js";
import { findLookalikes, lookalikeOffer } from "./lookalikes.js";
import { noticesOf } from "./notices.js";
import { outbox, unsavedEdits } from "./outbox.js";
import { boxOf, onOnePicture, photoLoader, sizeOf } from "./photo.js";
import { summary } from "./summary.js";

/** The names of the groups that a mark is in. A count, a total or an entry of the legend highlights one group. */
const groupsOf = ({ kind, item }) => [`kind:${kind}`, item && "items", item?.sku && `sku:${item.sku}`];

/** Returns the view's `element`, and `replace(scan)`. `onChange(scan)` is called with each new state of the scan, and `item` is chosen at first. */
export function shelfView(first, { signal, onChange, item: firstChosen = null }) {
  let scan = first;
  let [marks, chosen, group, tool] = [[], firstChosen, null, "look"];
  let [offer, removed] = [null, null]; // the look-alikes of the chosen box, and the item that Undo would bring back
  const { cleared } = scan.photos[0];
  const edits = editsOf(scan);
  const markOf = (id) => marks.find((mark) => mark.id === id);

  const editor = boxEditor({
    size: sizeOf(scan),
    signal,
    onChoose(id) {
      choose(id);
      if (id && tool !== "draw") layout.showPanel();
    },
    onDraw: (box) => choose(edits.add(box).key),
    onAdjust: (id, box) => edits.move(markOf(id).item, box),
    onZoom: (scale) => photo?.sharpen(scale),
  });
  const layout = workspace(editor);
  const photo = cleared ? null : photoLoader(scan, signal, showPhoto);
  const cutOut = cleared ? null : editor.cutOut;

  const [notices, overview, title, details] = [h(".stack", { role: "status" }), h(".stack"), h("h2.grow", { tabIndex: -1 }), h(".stack")];
  const stepper = (sign, name, by) => h("button", { type: "button", title: name, ariaLabel: name, "data-repeats": "", onclick: () => editor.step(by) }, sign);
  const close = () => {
    choose(null);
    editor.focus();
  };
  const inspector = card(null, h(".row.steps", title, stepper("‹", "Previous box", -1), stepper("›", "Next box", 1), button("Counts", close)), details);
  const toolButton = h("button", { type: "button", onclick: () => use(tool === "look" ? "draw" : "look") });
  const everything = h("button", { type: "button", onclick: () => highlight(null) }, "Show all");
  fill(layout.tools, toolButton, everything);
  fill(layout.panel, notices, inspector, overview);

  function choose(id) {
    if (id !== chosen) [chosen, offer] = [id, null];
    if (id) removed = null;
    if (tool === "adjust" && !markOf(id)?.item) tool = "look";
    draw();
  }

  function use(next) {
    tool = next;
    if (tool !== "look") [group, offer] = [null, null];
    if (tool === "adjust") editor.reveal(markOf(chosen).box, true);
    draw();
    if (tool === "look") return;
    layout.showPanel();
    editor.focus();
  }

  function highlight(next) {
    group = next === group ? null : next;
    choose(null);
    const boxes = marks.filter((mark) => group && groupsOf(mark).includes(group));
    if (boxes.length) editor.reveal(boxes[0].box);
  }

  const toggle = (name, classes, ...children) => h(`button${classes}`, { type: "button", "data-group": name, onclick: () => highlight(name) }, children);

  async function offerLookalikes(id) {
    const item = scan.items.find((each) => each.id === id);
    const others = item && !cleared ? await findLookalikes(scan, item) : [];
    if (chosen !== id || !others.length || markOf(id).kind === "waiting") return;
    const end = () => {
      offer = null;
      draw();
    };
    const onApply = (ids) => {
      offer = null;
      edits.nameAll(ids, item.sku);
    };
    offer = lookalikeOffer(item, others, { cutOut, onApply, onTick: showMarks, onDecline: end });
    draw();
    layout.showPanel();
  }

  function actionsOn({ item, box }) {
    if (isLocked(scan)) return {};
    const name = (sku) => {
      offer = null;
      edits.name(item, sku);
      layout.showPanel();
    };
    const remove = () => {
      removed = cleared ? null : item;
      edits.remove(item);
      layout.showPanel();
    };
    if (cleared) return { name, remove };
    const register = async () => {
      const made = await newSku(async (sku) => replace(await api.post(route`scans/${scan.id}/items/${item.id}/register`, sku)));
      if (!made) return;
      if (!may("operator")) return toast(`${made.name} is proposed, with this box as its picture. It counts once an operator accepts it.`);
      toast(`${made.name} is in the catalogue now, with this box as its picture.`);
      await offerLookalikes(item.id);
    };
    const settled = !unsavedEdits(scan.id).length; // or it would be cut from a box that is about to move
    return { name, remove, register: may("field") && settled && register, adjust: () => use("adjust"), fillGap: () => choose(edits.add(box).key) };
  }

  function showMarks() {
    const members = group && marks.filter((mark) => groupsOf(mark).includes(group)).map(({ id }) => id);
    const ids = offer ? offer.ticked() : members;
    editor.show({ marks, chosen, tool, highlighted: ids && new Set(ids) });
  }

  function draw() {
    const focused = document.activeElement;
    const hadFocus = layout.element.contains(focused);
    marks = marksOf(scan);
    const mark = markOf(chosen);
    if (!mark) [chosen, offer, tool] = [null, null, tool === "adjust" ? "look" : tool];
    showMarks();
    const undo = removed && !markOf(removed.id) && (() => choose(edits.restore(removed).key));
    fill(notices, noticesOf(scan, { tool, editing: Boolean(mark) || tool !== "look", undo }));
    [inspector.hidden, overview.hidden, everything.hidden] = [!mark, Boolean(mark), !group];
    fill(title, mark && titleOfMark(mark));
    fill(details, mark && itemView(mark, { crop: cutOut?.(mark.box), offer: offer?.element, actions: actionsOn(mark) }));
    toolButton.hidden = cleared || isLocked(scan);
    fill(toolButton, tool === "look" ? "Add boxes" : "Done");
    toolButton.classList.toggle("primary", tool !== "look");
    fill(layout.key, legend(marks, (kind, ...children) => toggle(`kind:${kind}`, "", children)));
    const toggles = [...layout.element.querySelectorAll("[data-group]")];
    for (const each of toggles) each.ariaPressed = each.dataset.group === group;
    if (hadFocus && !focused.checkVisibility()) {
      const successor = mark ? title : toggles.find((each) => each.dataset.group === focused.dataset.group);
      (successor ?? editor).focus({ preventScroll: true });
    }
  }

  function replace(next) {
    scan = onOnePicture(next);
    const gone = cleared && h("p.notice", "The photo has been cleared, as photos are kept only for a time. Its boxes and counts stay.");
    fill(overview, gone, summary(scan, { toggle, cutOut }));
    draw();
    onChange(scan);
  }

  function showPhoto(image) {
    editor.show({ image, loading: false });
    replace(scan);
  }

  function onSaved({ detail }) {
    if (detail.scan.id !== scan.id) return;
    for (const [{ key, method }, answer] of detail.answers) if (method === "POST" && chosen === key) chosen = answer.id;
    replace(detail.scan);
    for (const [{ body, items }, answer] of detail.answers) {
      if (body?.items) toast(`Applied to ${counted(items.length, "box", "boxes")}.`);
      else if (body && !boxOf(body) && answer.id === chosen) offerLookalikes(chosen).catch(complain);
    }
  }

  outbox.addEventListener("saved", onSaved, { signal });
  outbox.addEventListener("change", draw, { signal });
  editor.show({ loading: !cleared });
  replace(first);
  return { element: layout.element, replace };
}
