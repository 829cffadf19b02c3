// Who may use the service.

import { api } from "../lib/api.js";
import { fill, h, when } from "../lib/dom.js";
import { badge, card, deleter, field, form, heading, input, paged, select, submit, table } from "../lib/ui.js";

const ROLES = [
  ["lookup", "Lookup: looks up, and reads the catalogue"],
  ["operator", "Operator: also changes the catalogue"],
  ["admin", "Admin: also trains, and manages keys"],
];

function limits(key) {
  const set = ["requests", "crops"].filter((unit) => key[`${unit}_per_minute`]);
  return set.length ? `${set.map((unit) => `${key[`${unit}_per_minute`]} ${unit}`).join(" and ")} a minute` : "None";
}

export async function keysPage() {
  const [list, secret] = [h("div"), h(".stack")];
  const revoke = (key) => deleter("Revoke", `Revoke ${key.name}?`, "It stops working at once, also for anyone who is signed in with it.", () => api.delete(`keys/${key.id}`).then(refresh));
  const row = (key) => [key.name, key.role, limits(key), when(key.created_at), h(".row", key.revoked_at ? badge("Revoked") : !key.startup && revoke(key))];
  const refresh = async () => fill(list, await paged("keys", {}, (keys) => table(["Name", "Role", "Limits", "Created", ""], keys.map(row))));
  const create = async (fields) => {
    const { name, key } = await api.post("keys", { ...fields, crops_per_minute: Number(fields.crops_per_minute) || null });
    const box = h("input", { readOnly: true, value: key, "aria-label": "The new key", onfocus: () => box.select() });
    fill(secret, h("p.notice.good", `Copy the key for ${name} now. It is shown only this once.`), box);
    box.focus();
    await refresh();
  };
  await refresh();
  const fields = h(".fields", input("Who or what will use it", "name", { required: true }), field("Role", select("role", ROLES)), input("Most crops a minute", "crops_per_minute", { type: "number", min: 1, placeholder: "No limit" }));
  return [heading("Keys"), card("New key", form(create, fields, submit("Create the key")), secret), card(null, list)];
}
