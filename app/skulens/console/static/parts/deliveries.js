// The log of one webhook's deliveries.

import { api } from "../lib/api.js";
import { fill, h, route, when } from "../lib/dom.js";
import { paged } from "../lib/lists.js";
import { badge, button, card, complain, deleter, dialog, field, link, select, table } from "../lib/ui.js";

const STATES = { pending: ["Pending", "warn"], delivered: ["Delivered", "good"], failed: ["Failed", "bad"] };
const PAGES = { scan: "scans", job: "jobs" };
const POLL_MS = 2000;
const SOON_MS = 70_000; // more than the lease of an attempt that is under way

const outcome = (attempt) => attempt.error?.detail ?? `The receiver answered ${attempt.status}.`;
const isDueSoon = ({ next_attempt_at: due }) => due && new Date(due) - Date.now() < SOON_MS;

function subject({ type, data }) {
  const page = PAGES[type.split(".")[0]];
  return page ? [type, " ", link(data.id, route`#/${page}/${data.id}`)] : type;
}

/** Shows a delivery in full, and resolves to whether it was retried or deleted. */
function details(path, delivery) {
  const own = `${path}/deliveries/${delivery.id}`;
  const attempt = (each) => [when(each.at), h(".anywhere", outcome(each), each.response && h("p", h("code", each.response)))];
  return dialog(delivery.id, (close) => [
    h("p.quiet.anywhere", `webhook-id: ${delivery.message_id}`),
    h("pre", JSON.stringify(delivery.event, null, 2)),
    delivery.attempts.length > 0 && table(["Attempt", "Outcome"], delivery.attempts.map(attempt)),
    delivery.next_attempt_at && h("p", `The next attempt is due ${when(delivery.next_attempt_at)}.`),
    h(
      ".row",
      button("Close", () => close(false)),
      button("Send again", () => api.post(`${own}/retry`).then(() => close(true))),
      deleter("Delete", "Delete this delivery?", "It leaves the log, and is not sent again.", () => api.delete(own).then(() => close(true))),
    ),
  ]);
}

/**
 * Resolves to the log's `element`, and the function that refreshes it. That also calls `onRefresh`.
 * While an attempt is near, the log refreshes by itself, until `signal` is aborted or more pages are shown.
 */
export async function deliveryLog(path, signal, onRefresh) {
  const list = h("div");
  const state = select("state", [["", "All"], ...Object.entries(STATES).map(([value, [text]]) => [value, text])]);
  let shown = [];
  let firstPage = "";
  let timer;
  const row = (each) => {
    const open = button("Details", async () => (await details(path, each)) && refresh());
    return [subject(each.event), when(each.created_at), badge(...STATES[each.state]), each.attempts.length > 0 && outcome(each.attempts.at(-1)), h(".row", open)];
  };
  const show = (items) => {
    shown = items;
    return items.length ? table(["Event", "Created", "State", "Last attempt", ""], items.map(row)) : h("p.quiet", "There are none.");
  };
  async function load({ unlessSame }) {
    const wanted = state.value;
    const [body] = await Promise.all([paged(`${path}/deliveries`, { state: wanted }, show), onRefresh()]);
    if (wanted !== state.value) return;
    const page = JSON.stringify(shown);
    if (!unlessSame || page !== firstPage) fill(list, body); // or the button that has the focus would be replaced
    firstPage = page;
    clearTimeout(timer);
    if (shown.some(isDueSoon)) timer = setTimeout(poll, POLL_MS);
  }
  function poll() {
    if (!signal.aborted && JSON.stringify(shown) === firstPage) load({ unlessSame: true }).catch(complain);
  }
  const refresh = () => load({ unlessSame: false });
  state.onchange = () => refresh().catch(complain);
  await refresh();
  return { element: card("Deliveries", h(".row", field("Show", state)), list), refresh };
}
