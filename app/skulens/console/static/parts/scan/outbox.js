// Corrections on their way to the service. They are sent in order, and kept until it has answered for each.

import { request, session } from "../../lib/api.js";
import { route } from "../../lib/dom.js";
import { draftsUnder, dropDraft, keepDraft } from "../../lib/drafts.js";
import { backOff, mayPass, newKey } from "../../lib/retry.js";
import { toast } from "../../lib/ui.js";

const PATIENCE = 60; // seconds

/**
 * Fires "change" when an edit is added or held up, and "saved" with the `detail` `{scan, answers}`: the scan as it now is,
 * and a map from each edit that the service took to its answer. `trouble` is the error that holds the edits up.
 */
export const outbox = Object.assign(new EventTarget(), { trouble: null });

let [sending, waking, serial] = [false, new AbortController(), 0];

export const unsavedEdits = (scan) => draftsUnder("edit:").filter((edit) => !scan || edit.scan === scan);

/** Queues an edit, which is `{scan, method, path, body}` and whatever else its page needs, and returns it with a `key`. */
export function queueEdit(fields) {
  serial = Math.max(serial + 1, Date.now());
  const key = newKey();
  const edit = { ...fields, key, name: `edit:${serial}:${key}` };
  keepDraft(edit.name, edit);
  outbox.dispatchEvent(new Event("change"));
  sendEdits();
  return edit;
}

export function discardEdits(scan) {
  for (const { name } of unsavedEdits(scan)) dropDraft(name);
  outbox.dispatchEvent(new Event("change"));
}

/** Starts sending, or cuts short the wait for the next try. */
export async function sendEdits() {
  waking.abort();
  if (sending) return;
  sending = true;
  const answers = new Map(); // also across tries, so that what has been answered is not sent again
  let failures = 0;
  while (session.current && unsavedEdits().length) {
    waking = new AbortController();
    try {
      await sendFor(unsavedEdits()[0].scan, answers);
      failures = 0;
    } catch (error) {
      outbox.trouble = error;
      outbox.dispatchEvent(new Event("change"));
      await backOff(++failures, waking.signal);
    }
  }
  outbox.trouble = null;
  sending = false;
}

/** Sends one scan's edits, and then reads the scan, as an edit may change every count and other boxes' answers. */
async function sendFor(id, answers) {
  const edits = unsavedEdits(id);
  for (const edit of edits) {
    if (!answers.has(edit)) answers.set(edit, await send(edit));
  }
  const scan = await request("GET", route`v1/scans/${id}`, null, { patience: PATIENCE }).catch(unlessRefused);
  for (const { name } of edits) dropDraft(name);
  outbox.trouble = null;
  const taken = new Map(edits.map((edit) => [edit, answers.get(edit)]).filter(([, answer]) => answer !== null));
  outbox.dispatchEvent(scan ? new CustomEvent("saved", { detail: { scan, answers: taken } }) : new Event("change"));
}

/** Resolves to the service's answer, or to null if it refuses the edit. */
function send({ scan, method, path, body, key }) {
  const headers = method === "POST" ? { "Idempotency-Key": key } : {};
  return request(method, `${route`v1/scans/${scan}`}/${path}`, body, { headers, patience: PATIENCE }).catch((error) => {
    if (method === "DELETE" && error.status === 404) return ""; // an earlier try got through
    if (!mayPass(error)) toast(`A change was not saved. ${error.message}`, "bad");
    return unlessRefused(error);
  });
}

const unlessRefused = (error) => (mayPass(error) ? Promise.reject(error) : null);
