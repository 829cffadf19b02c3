// Who may use the service.

import { api } from "../lib/api.js";
import { fill, h, when } from "../lib/dom.js";
import { paged } from "../lib/lists.js";
import { badge, button, card, deleter, dialog, field, form, heading, input, select, submit, table } from "../lib/ui.js";

const ROLES = [
  ["lookup", "Lookup: looks up, scans, and reads the catalogue"],
  ["field", "Field: also proposes corrections, for an operator to accept"],
  ["operator", "Operator: also changes the catalogue"],
  ["admin", "Admin: also trains, and manages keys"],
];

function limits(key) {
  const set = ["requests", "crops"].filter((unit) => key[`${unit}_per_minute`]);
  return set.length ? `${set.map((unit) => `${key[`${unit}_per_minute`]} ${unit}`).join(" and ")} a minute` : "None";
}

const lastDayField = () => input("Last day", "last_day", { type: "date", max: "9998-12-31" }, "Left empty, it never expires.");

/** Returns the end of a day in the browser's time zone, or null for no day. */
const endOf = (day) => (day ? new Date(`${day}T23:59:59`).toISOString() : null);

function expiry({ expires_at: time }) {
  if (!time) return "Never";
  return new Date(time) < Date.now() ? badge(`Expired ${when(time)}`, "bad") : when(time);
}

export async function keysPage() {
  const [list, secret] = [h("div"), h(".stack")];
  const revoke = (key) => deleter("Revoke", `Revoke ${key.name}?`, "It stops working at once, also for anyone who is signed in with it.", () => api.delete(`keys/${key.id}`).then(refresh));
  const extend = (key) =>
    dialog(`When does ${key.name} expire?`, (close, cancel) =>
      form(({ last_day: day }) => api.patch(`keys/${key.id}`, { expires_at: endOf(day) }).then(close).then(refresh), lastDayField(), submit("Save", cancel)),
    );
  const actions = (key) => (key.revoked_at ? badge("Revoked") : !key.startup && [button("Expiry…", () => extend(key)), revoke(key)]);
  const row = (key) => [key.name, key.role, limits(key), when(key.created_at), !key.revoked_at && expiry(key), h(".row", actions(key))];
  const refresh = async () => fill(list, await paged("keys", {}, (keys) => table(["Name", "Role", "Limits", "Created", "Expires", ""], keys.map(row))));
  const create = async ({ last_day: day, crops_per_minute: rate, ...fields }) => {
    const { name, key } = await api.post("keys", { ...fields, crops_per_minute: Number(rate) || null, expires_at: endOf(day) });
    const box = h("input", { readOnly: true, value: key, "aria-label": "The new key", onfocus: () => box.select() });
    fill(secret, h("p.notice.good", `Copy the key for ${name} now. It is shown only this once.`), box);
    creator.reset();
    box.focus();
    await refresh();
  };
  await refresh();
  const rate = input("Most crops a minute", "crops_per_minute", { type: "number", min: 1, placeholder: "No limit" });
  const creator = form(create, h(".fields", input("Who or what will use it", "name", { required: true }), field("Role", select("role", ROLES)), rate, lastDayField()), submit("Create the key"));
  return [heading("Keys"), card("New key", creator, secret), card(null, list)];
}
