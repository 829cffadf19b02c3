// What the list and the page of a scan share: its title, following it, and deleting it.

import { api } from "../../lib/api.js";
import { route } from "../../lib/dom.js";
import { mayPass, pause } from "../../lib/retry.js";
import { deleter } from "../../lib/ui.js";
import { isUnderWay } from "../jobs.js";
import { isLocked } from "./edits.js";
import { discardEdits } from "./outbox.js";

export const titleOfScan = ({ store, shelf }) => [store, shelf].filter(Boolean).join(" · ") || "Unnamed shelf";

/** Calls `show(scan, error)` until the scan has ended, and resolves to it. A lost connection is waited out. */
export async function followScan(first, signal, show, seconds = 0.6) {
  let scan = first;
  while (isUnderWay(scan)) {
    await pause(seconds, signal);
    if (signal.aborted) break;
    try {
      scan = await api.get(route`scans/${scan.id}`);
      show(scan);
    } catch (error) {
      if (!mayPass(error)) throw error;
      show(scan, error);
    }
  }
  return scan;
}

/** Returns the button that deletes a scan, or null if this key may not. */
export function scanDeleter(scan, onDeleted, classes) {
  if (isLocked(scan)) return null;
  const remove = async () => {
    await api.delete(route`scans/${scan.id}`);
    discardEdits(scan.id);
    onDeleted();
  };
  return deleter("Delete", `Delete this scan of ${titleOfScan(scan)}?`, "Its photos and its counts go. Pictures that it gave to the catalogue stay.", remove, classes);
}
