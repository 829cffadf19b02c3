// The parts of the Health page that say how the service really does, and what would raise its matches.

import { api } from "../lib/api.js";
import { h, number, percent } from "../lib/dom.js";
import { badge, button, card, field, form, input, reload, select, submit, table } from "../lib/ui.js";
import { skuLink } from "./choosing.js";

const PRECISIONS = [0.8, 0.9, 0.95, 0.98, 0.99];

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

export function precisionCard(calibration) {
  const { coverage, precision } = calibration;
  const choose = (value) => api.patch("calibration", { precision: value }).then(reload);
  const shown = (value) => `${Number((100 * value).toFixed(1))}%`;
  const control = (value) => h(".row", value === precision ? badge("In use", "good") : button("Use this", () => choose(value)));
  const [title, advice] = ["How sure a match must be", h("p.quiet", "The more often a match must be right, the fewer crops get one.")];
  if (coverage.length) {
    const rows = coverage.map((row) => [shown(row.precision), share(row.known_matched), share(row.strangers_matched), control(row.precision)]);
    return card(title, advice, table(["Matches right", "Your products matched", "Other products matched", ""], rows), strangers(calibration));
  }
  const choices = [...new Set([...PRECISIONS, precision])].sort().map((value) => [value, shown(value)]);
  const save = (fields) => choose(Number(fields.precision));
  const why = "What each choice costs is not known yet, and the precision is only aimed at. It is measured once the catalogue has 50 store photos of at least 8 products, each product from two photos or more.";
  return card(title, advice, h("p.notice", why), form(save, h(".fields.with-button", field("Aim for matches that are right", select("precision", choices, precision)), submit("Use this"))));
}

function strangers({ stranger_share: chosen, fitted_stranger_share: fitted }) {
  const save = ({ percentage }) => api.patch("calibration", { stranger_share: percentage ? percentage / 100 : null }).then(reload);
  const options = { type: "number", min: 1, max: 90, step: "any", value: chosen ? Math.round(1000 * chosen) / 10 : "", placeholder: "Estimated" };
  const hint = `The figures above hold for ${percent(fitted, 0)}. A new value counts from the next check. Left empty, it is estimated from your scans.`;
  return form(save, input("Other products, as a percentage of all crops", "percentage", options, hint), submit("Save"));
}
