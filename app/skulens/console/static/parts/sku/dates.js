// The days between which a SKU or a picture is matched.

import { h } from "../../lib/dom.js";
import { badge, input } from "../../lib/ui.js";

export const DATES = { active_from: "First day", active_until: "Last day" };

/** Returns a time's day in UTC as a date field has it, or an empty text. */
export const dayOf = (time) => time?.slice(0, 10) ?? "";

export const hasEnded = ({ active_until: until }) => Boolean(until) && new Date(until) < Date.now();

const written = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });

export const dateFields = (dated) => [
  h(".fields.two", Object.entries(DATES).map(([name, label]) => input(label, name, { type: "date", min: "1970-01-01", max: "9998-12-31", value: dayOf(dated[name]) }))),
  h("small", "With dates, it starts and stops being matched by itself. Days are in UTC."),
];

/** Returns a badge if a SKU or a picture is not matched now, or is due to end. */
export function activeBadge({ active = true, active_from: from, active_until: until }) {
  if (!active) return badge("Not active");
  if (from && new Date(from) > Date.now()) return badge(`Starts ${written(from)}`, "warn");
  if (until) return hasEnded({ active_until: until }) ? badge(`Ended ${written(until)}`) : badge(`Until ${written(until)}`, "good");
  return null;
}
