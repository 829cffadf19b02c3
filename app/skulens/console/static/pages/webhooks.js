// The services that are told when a scan or a job ends, and what each has been sent.

import { api } from "../lib/api.js";
import { counted, fill, h, number, route, when } from "../lib/dom.js";
import { badge, button, card, deleter, dialog, empty, field, figures, form, go, heading, input, link, reload, select, submit, table, toast } from "../lib/ui.js";
import { deliveryLog } from "../parts/deliveries.js";

const EVENTS = {
  "scan.succeeded": "A scan succeeds",
  "scan.failed": "A scan fails",
  "job.succeeded": "A job succeeds",
  "job.failed": "A job fails",
  "job.cancelled": "A job is cancelled",
};
const DISABLED = {
  admin: "An admin has disabled this webhook.",
  gone: "This webhook is disabled, because its receiver answered 410 Gone.",
  backlog: "This webhook is disabled, because too many of its events are undelivered.",
};
const OVERLAPS = [
  ["24", "For a day"],
  ["168", "For a week"],
  ["0", "No longer: it has leaked"],
];

const typesOf = ({ events }) => (events.length === Object.keys(EVENTS).length ? "All events" : events.join(", "));

function stateOf(webhook) {
  if (!webhook.enabled) return badge("Disabled", webhook.disabled_reason === "admin" ? "" : "bad");
  return webhook.throttled_until ? badge("Throttled", "warn") : badge("Enabled", "good");
}

/** Asks for a URL and events, and resolves to what `save` answers, or to null. */
function edit(title, verb, { url = "", events = Object.keys(EVENTS) }, save) {
  const tick = ([name, text]) => h("label.check", h("input", { type: "checkbox", name, checked: events.includes(name) }), text);
  const send = ({ url, ...ticked }) => {
    if (!Object.keys(ticked).length) throw new Error("Tick at least one event.");
    return save({ url, events: Object.keys(ticked) });
  };
  const address = input("The receiver's URL", "url", { type: "url", required: true, value: url, placeholder: "https://" });
  const ticks = h(".stack", { role: "group", "aria-label": "Events" }, h("h3", "Tell it when"), Object.entries(EVENTS).map(tick));
  return dialog(title, (close, cancel) => form((fields) => send(fields).then(close), address, ticks, submit(verb, cancel)));
}

function showSecret({ secret }) {
  const box = h("input", { readOnly: true, value: secret, "aria-label": "The new secret", onfocus: () => box.select() });
  const advice = h("p.notice.good", "Copy it now, and give it to the receiver, which checks each event's signature with it. It is shown only this once.");
  return dialog("The webhook's secret", (close) => [advice, box, h(".row", button("Done", () => close(true), ".primary"))]);
}

export async function webhooksPage() {
  const create = async () => {
    const made = await edit("New webhook", "Create", {}, (body) => api.post("webhooks", body));
    if (made && (await showSecret(made))) go(route`#/webhooks/${made.id}`);
    else if (made) reload();
  };
  const row = (each) => [link(each.url, route`#/webhooks/${each.id}`, ".anywhere"), typesOf(each), stateOf(each), number(each.pending), number(each.failed)];
  const all = await api.all("webhooks");
  const none = empty("There are no webhooks", "A webhook tells another service, such as an ERP, when a scan or a job ends, so that it need not keep asking.");
  return [heading("Webhooks", button("New webhook", create, ".primary")), all.length ? card(null, table(["Receiver", "Events", "State", "Pending", "Failed"], all.map(row))) : none];
}

export async function webhookPage({ name: id, signal }) {
  const path = route`webhooks/${id}`;
  const webhook = await api.get(path);
  const summary = h(".stack");
  const describe = (now) =>
    fill(
      summary,
      h(".row", h("strong.anywhere", now.url), stateOf(now)),
      h("p.quiet", typesOf(now)),
      !now.enabled && h("p.notice.warn", `${DISABLED[now.disabled_reason]} It gets no new events, and its pending ones wait.`),
      now.enabled && now.throttled_until && h("p.notice.warn", `The receiver is overloaded, so nothing is sent until ${when(now.throttled_until)}.`),
      now.old_secret_ends_at && h("p.notice", `The old secret signs too until ${when(now.old_secret_ends_at)}.`),
      figures([number(now.pending), "pending"], [number(now.failed), "failed"]),
    );
  const log = await deliveryLog(path, signal, () => api.get(path).then(describe));

  const change = async () => (await edit("Change the webhook", "Save", webhook, (body) => api.patch(path, body))) && reload();
  const rotate = async () => {
    const save = ({ hours }) => api.post(`${path}/secret`, { overlap_hours: Number(hours) });
    const overlap = field("The old secret signs too", select("hours", OVERLAPS), "That gives the receiver time to change to the new one.");
    const changed = await dialog("New secret", (close, cancel) => form((fields) => save(fields).then(close), overlap, submit("Replace the secret", cancel)));
    if (changed) await showSecret(changed).then(reload);
  };
  const retry = async () => {
    const { deliveries } = await api.post(`${path}/retry`);
    toast(deliveries ? `Queued ${counted(deliveries, "event")} again.` : "There was nothing to queue.");
    await log.refresh();
  };
  const setEnabled = (enabled) => api.patch(path, { enabled }).then(reload);
  const actions = [
    button("Change", change),
    button("New secret", rotate),
    webhook.enabled ? deleter("Disable", "Disable this webhook?", "Events that happen until it is enabled again are not kept for it.", () => setEnabled(false)) : button("Enable", () => setEnabled(true), ".primary"),
    deleter("Delete", "Delete this webhook?", "Its log goes too, with any events that it has not received.", () => api.delete(path).then(() => go("#/webhooks"))),
  ];
  const sending = webhook.enabled && h(".row", button("Send a test event", () => api.post(`${path}/test`).then(log.refresh), ".primary"), button("Retry all undelivered", retry));
  return [heading("Webhook", actions), card(null, summary, sending), log.element];
}
