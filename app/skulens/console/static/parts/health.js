// The parts of the Health page that say how the service really does, and what would raise its matches.

import { api } from "../lib/api.js";
import { h, number, percent } from "../lib/dom.js";
import { card, form, input, reload, submit, table } from "../lib/ui.js";
import { skuLink } from "./choosing.js";

const share = (value) => (value === null ? "–" : percent(value, 0));

export function weeks(listed) {
  const checked = (value, count) => (count ? h("span", share(value), h("small", ` of ${number(count)} checked`)) : "–");
  const row = (week) => [week.start, number(week.answers), share(week.matched), share(week.unknown), checked(week.top1, week.checked), checked(week.match_precision, week.checked_matches)];
  return card(
    "By week",
    table(["From", "Answers", "Matched", "Unknown", "First answer right", "Matches right"], listed.map(row), ".tall"),
    h("small", "What is right is known only where a person confirmed or corrected an answer. If people check mainly the doubtful ones, these shares come out low."),
  );
}

export function nextPhotos(skus) {
  return card(
    "Photograph these next",
    h("p.quiet", "One more store photo of each should gain the most matches. The most useful comes first."),
    table(["SKU", "Store photos", "Matched now"], skus.map((sku) => [skuLink(sku), number(sku.store_photos), share(sku.matched)])),
  );
}

export function strangers({ stranger_share: chosen, fitted_stranger_share: fitted }) {
  const save = ({ percentage }) => api.patch("calibration", { stranger_share: percentage ? percentage / 100 : null }).then(reload);
  const options = { type: "number", min: 1, max: 90, step: "any", value: chosen ? Math.round(1000 * chosen) / 10 : "", placeholder: "Estimated" };
  const hint = `The figures above hold for ${percent(fitted, 0)}. A new value counts from the next check. Left empty, it is estimated from your scans.`;
  return form(save, input("Other products, as a percentage of all crops", "percentage", options, hint), submit("Save"));
}
