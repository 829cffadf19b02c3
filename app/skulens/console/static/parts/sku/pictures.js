// A SKU's pictures: adding them, and changing, moving or deleting one.

import { api, may } from "../../lib/api.js";
import { counted, h } from "../../lib/dom.js";
import { dropZone } from "../../lib/files.js";
import { button, deleter, dialog, field, form, picture, select, submit, toast } from "../../lib/ui.js";
import { chooseSku } from "../choosing.js";
import { activeBadge, DATES, dateFields, dayOf } from "./dates.js";

const KINDS = [["", "Not given"], ["packshot", "Packshot"], ["store", "Store photo"]];

export function pictureAdder(code, signal, onAdded) {
  const add = async (files) => {
    toast(`Adding ${counted(files.length, "picture")}…`, "plain");
    const { references } = await api.upload("references", { sku: code, images: files.map(({ file }) => file) });
    const added = references.filter(({ created }) => created).length;
    const had = references.length - added;
    const told = [added > 0 && `Added ${counted(added, "picture")}.`, had > 0 && `${counted(had, "picture was", "pictures were")} there already.`];
    toast(told.filter(Boolean).join(" "), added ? "good" : "plain");
    await onAdded();
  };
  return dropZone({ text: "Drop or paste more pictures here", choose: "Add pictures", accept: "image/*,.heic", multiple: true, camera: true, signal }, add);
}

/** Resolves to whether the picture was changed. Only what a person has altered is sent. */
function editPicture(reference) {
  const path = `references/${reference.id}`;
  const opened = { kind: reference.kind ?? "", ...Object.fromEntries(Object.keys(DATES).map((name) => [name, dayOf(reference[name])])) };
  return dialog("Picture", (close, cancel) => {
    const save = async (fields) => {
      const altered = Object.entries(fields).filter(([name, value]) => value !== opened[name]);
      if (altered.length) await api.patch(path, Object.fromEntries(altered.map(([name, value]) => [name, value || null])));
      close(altered.length > 0);
    };
    const move = async () => {
      const target = await chooseSku("Move the picture to", { except: reference.sku });
      if (!target) return;
      await api.patch(path, { sku: target.sku });
      toast(`Moved to ${target.name}.`);
      close(true);
    };
    const remove = deleter("Delete", "Delete this picture?", "Lookups stop using it at once. You can undo this in the history.", () => api.delete(path).then(() => close(true)));
    return form(
      save,
      h("img.large", { alt: "", src: `v1/${path}/thumbnail?size=1024` }),
      h("small.anywhere", reference.filename),
      field("Kind", select("kind", KINDS, opened.kind)),
      dateFields(reference),
      submit("Save", cancel, button("Move…", move), remove),
    );
  });
}

export function pictureTile(reference, onChanged) {
  const about = [picture(reference.id, reference.filename), reference.kind && h("small", Object.fromEntries(KINDS)[reference.kind]), activeBadge(reference)];
  if (!may("operator")) return h("a.card.tile", { href: `v1/references/${reference.id}/thumbnail?size=1024`, target: "_blank" }, about);
  return button(about, async () => (await editPicture(reference)) && onChanged(), ".card.tile");
}
