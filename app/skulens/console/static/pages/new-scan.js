// Photographing a shelf and sending it to be scanned. The photos are kept until the service has accepted them.

import { api, may } from "../lib/api.js";
import { counted, fill, h, percent, route } from "../lib/dom.js";
import { copyOf, draft, dropDraft, keepDraft } from "../lib/drafts.js";
import { dropZone } from "../lib/files.js";
import { backOff, mayPass, newKey } from "../lib/retry.js";
import { button, card, complain, deleter, go, heading, link } from "../lib/ui.js";
import { destination } from "../parts/scan/destination.js";
import { shots } from "../parts/scan/shots.js";

const PATIENCE = 90; // seconds
const MAX_PHOTOS = 20;

/**
 * The photos that have not been accepted yet, as `{files, takenAt, order}`. `order` is `{key, fields}`, from the first try until the
 * service answers. Every try repeats it exactly, so a try whose answer was lost makes no second scan.
 */
export const unsentPhoto = () => draft("photos");

export async function newScanPage({ signal }) {
  const [{ items: some }, { element: settings, values }] = await Promise.all([api.get("skus", { limit: 1 }), destination(unsentPhoto()?.order?.fields ?? draft("place") ?? {})]);
  const [stage, status, actions] = [h(".stack"), h(".stack", { role: "status" }), h(".row.send")];
  const filesNow = () => unsentPhoto()?.files ?? [];
  const photos = shots({ signal, onAdd: take, onRemove: (file) => keep(filesNow().filter((each) => each !== file)) });
  let waking = new AbortController(); // ends the wait for the next try

  async function take(found) {
    const copies = await Promise.all(found.map(({ file }) => copyOf(file)));
    if (unsentPhoto()?.order) throw new Error("The last scan has not been sent yet. Wait for it, or discard it.");
    if (filesNow().length + copies.length > MAX_PHOTOS) throw new Error(`A scan takes up to ${MAX_PHOTOS} photos. Scan the shelf in parts.`);
    await keep([...filesNow(), ...copies]);
  }

  async function keep(files) {
    if (files.length) keepDraft("photos", { files, takenAt: unsentPhoto()?.takenAt ?? new Date().toISOString() });
    else dropDraft("photos");
    waking.abort();
    fill(status);
    await showPhoto();
  }

  const discard = () => keep([]);

  async function showPhoto() {
    await photos.show(filesNow());
    fill(stage, photos.element, zone);
    zone.hidden = filesNow().length > 0;
    showActions();
  }

  function showActions(...buttons) {
    const { files, order } = unsentPhoto() ?? {};
    settings.disabled = photos.element.disabled = Boolean(order);
    fill(actions, buttons, files && !order && h("button.primary", "Scan the shelf"));
  }

  /** Sends the photos until the service accepts or refuses them, they are discarded, or the page is left. */
  async function send() {
    const { files, takenAt, order = { key: newKey(), fields: { ...values(), taken_at: takenAt } } } = unsentPhoto();
    keepDraft("photos", { files, takenAt, order });
    const isWanted = () => unsentPhoto()?.order === order;
    const progress = (share) => fill(status, h("progress", { value: share, ariaLabel: "Sent" }), h("small", `Sending ${counted(files.length, "photo")}, ${percent(share, 0)}`));
    for (let failures = 1; isWanted() && !signal.aborted; failures++) {
      showActions();
      progress(0);
      try {
        const { id } = await api.upload("scans", { images: files, ...order.fields }, { progress, patience: PATIENCE, headers: { "Idempotency-Key": order.key } });
        if (isWanted()) dropDraft("photos");
        if (!signal.aborted) go(route`#/scans/${id}`);
        return;
      } catch (error) {
        if (!isWanted()) return unsentPhoto() || discard(); // a try from an earlier visit has got through
        if (!mayPass(error)) return refused(error);
        waking = new AbortController();
        fill(status, h("p.notice.warn", error.status ? error.message : "The service cannot be reached.", ` The photo${files[1] ? "s are" : " is"} kept here, and will be sent again.`));
        showActions(button("Try now", () => waking.abort(), ".primary"), deleter("Discard", "Discard this scan?", "It may not have reached the service.", discard));
        await backOff(failures, AbortSignal.any([signal, waking.signal]));
      }
    }
  }

  function refused(error) {
    keepDraft("photos", { ...unsentPhoto(), order: undefined });
    fill(status, h("p.notice.bad", error.message));
    showActions();
  }

  const advice = "Stand square to the shelf, and let it fill the picture.";
  const zone = dropZone({ text: advice, choose: "Choose a photo", accept: "image/*,.heic", multiple: true, camera: true, signal }, take);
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
