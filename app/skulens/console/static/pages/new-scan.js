// Photographing a shelf and sending it to be scanned. The photo is kept until the service has accepted it.

import { api, may } from "../lib/api.js";
import { fill, h, percent, route } from "../lib/dom.js";
import { copyOf, draft, dropDraft, keepDraft } from "../lib/drafts.js";
import { dropZone } from "../lib/files.js";
import { backOff, mayPass, newKey } from "../lib/retry.js";
import { button, card, complain, deleter, field, go, heading, link, select } from "../lib/ui.js";
import { loadImage } from "../parts/photo/editor.js";
import { placeFields } from "../parts/scan/places.js";

const PATIENCE = 90; // seconds

/**
 * The photo that has not been accepted yet, as `{file, takenAt, order}`. `order` is `{key, fields}`, from the first try until the
 * service answers. Every try repeats it exactly, so a try whose answer was lost makes no second scan.
 */
export const unsentPhoto = () => draft("photo");

export async function newScanPage({ signal }) {
  const [{ items: some }, assortments, { items: recent }] = await Promise.all([api.get("skus", { limit: 1 }), api.all("assortments"), api.get("scans", { limit: 100 })]);
  const remembered = unsentPhoto()?.order?.fields ?? draft("place") ?? {};
  const { store, shelf, fields: places } = placeFields(recent, remembered);
  const names = assortments.map(({ name }) => name);
  const assortment = select("assortment", [["", "None"], ...names], names.includes(remembered.assortment) ? remembered.assortment : "");
  const values = () => ({ store: store.value.trim(), shelf: shelf.value.trim(), assortment: assortment.value });
  const settings = h("fieldset.places", places, names.length > 0 && field("Assortment", assortment, "With one, the scan also says what is missing or misplaced."));
  const [stage, status, actions] = [h(".stack"), h(".stack", { role: "status" }), h(".row.send")];
  let waking = new AbortController(); // ends the wait for the next try

  async function take([{ file }]) {
    if (unsentPhoto()?.order) throw new Error("The last photo has not been sent yet. Wait for it, or discard it.");
    keepDraft("photo", { file: await copyOf(file), takenAt: new Date().toISOString() });
    fill(status);
    await showPhoto();
  }

  async function discard() {
    dropDraft("photo");
    waking.abort();
    fill(status);
    await showPhoto();
  }

  async function showPhoto() {
    const file = unsentPhoto()?.file;
    const image = file && (await loadImage(URL.createObjectURL(file)));
    if (file !== unsentPhoto()?.file) return;
    if (image) URL.revokeObjectURL(image.src);
    const preview = image ? Object.assign(image, { className: "preview", alt: "The photo to scan" }) : file && h("p.notice", `Your browser cannot show ${file.name}, but the service may be able to read it.`);
    fill(stage, preview, zone);
    zone.hidden = Boolean(file);
    showActions();
  }

  function showActions(...buttons) {
    const { file, order } = unsentPhoto() ?? {};
    settings.disabled = Boolean(order);
    fill(actions, buttons, file && !order && [h("button.primary", "Scan the shelf"), button("Another photo", discard)]);
  }

  /** Sends the photo until the service accepts or refuses it, it is discarded, or the page is left. */
  async function send() {
    const { file, takenAt, order = { key: newKey(), fields: { ...values(), taken_at: takenAt } } } = unsentPhoto();
    keepDraft("photo", { file, takenAt, order });
    const isWanted = () => unsentPhoto()?.order === order;
    const progress = (share) => fill(status, h("progress", { value: share, ariaLabel: "Sent" }), h("small", `Sending the photo, ${percent(share, 0)}`));
    for (let failures = 1; isWanted() && !signal.aborted; failures++) {
      showActions();
      progress(0);
      try {
        const { id } = await api.upload("scans", { images: file, ...order.fields }, { progress, patience: PATIENCE, headers: { "Idempotency-Key": order.key } });
        if (isWanted()) dropDraft("photo");
        if (!signal.aborted) go(route`#/scans/${id}`);
        return;
      } catch (error) {
        if (!isWanted()) return unsentPhoto() || discard(); // a try from an earlier visit has got through
        if (!mayPass(error)) return refused(error);
        waking = new AbortController();
        fill(status, h("p.notice.warn", error.status ? error.message : "The service cannot be reached.", " The photo is kept here, and will be sent again."));
        showActions(button("Try now", () => waking.abort(), ".primary"), deleter("Discard", "Discard this photo?", "It may not have reached the service.", discard));
        await backOff(failures, AbortSignal.any([signal, waking.signal]));
      }
    }
  }

  function refused(error) {
    keepDraft("photo", { ...unsentPhoto(), order: undefined });
    fill(status, h("p.notice.bad", error.message));
    showActions();
  }

  const advice = "Stand square to the shelf, and let it fill the picture.";
  const zone = dropZone({ text: advice, choose: "Choose a photo", accept: "image/*,.heic", camera: true, signal }, take);
  zone.classList.add("camera");
  zone.querySelector("button").classList.add("primary");
  const element = h("form.columns.capture", stage, card(null, settings, status, actions));
  element.oninput = () => keepDraft("place", values());
  element.onsubmit = (event) => {
    event.preventDefault();
    if (unsentPhoto() && !unsentPhoto().order) send().catch(complain);
  };
  await showPhoto();
  if (unsentPhoto()?.order) send().catch(complain);
  const remedy = may("operator") ? [link("Import your products", "#/imports"), ", or register them from a scan's boxes."] : "Ask an operator to import your products.";
  return [heading("Scan a shelf"), !some.length && h("p.notice.warn", "The catalogue is empty, so a scan can find products but not name them. ", remedy), element];
}
