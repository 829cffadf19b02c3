// How well the catalogue will answer, and where a person can help.

import { api, may } from "../lib/api.js";
import { counted, h, number, percent, route, when } from "../lib/dom.js";
import { badge, button, card, deleter, empty, figures, go, heading, link, picture, reload, table, toast } from "../lib/ui.js";
import { skuLink } from "../parts/choosing.js";
import { nextPhotos, strangers, weeks } from "../parts/health.js";
import { suggestedMerges } from "../parts/merging.js";

const REASONS = {
  no_pictures: "No pictures",
  packshots_only: "Only packshots",
  few_photos: "Few store photos",
  often_missed: "Its own photos often miss it",
};

export async function healthPage() {
  const [health, calibration] = await Promise.all([api.get("catalogue/health"), api.get("calibration")]);
  if (!health.fitted_at && health.up_to_date) {
    return [heading("Health"), suggestedMerges(health), empty("There is nothing to judge yet", "Once the catalogue has pictures, this page shows the accuracy to expect, and what to put right.", link("Import products", "#/imports", ".button.primary"))];
  }
  const refit = async () => go(route`#/jobs/${(await api.post("jobs", { kind: "calibrate" })).id}`);
  const needy = health.need_photos.map((sku) => [skuLink(sku), REASONS[sku.reason]]);
  const confused = health.confused.map(({ skus, count }) => [...skus.map(skuLink), number(count)]);
  return [
    heading("Health", may("admin") && button("Check again now", refit)),
    card(
      null,
      figures(
        health.trials > 0 && [percent(health.top1), "first answers right"],
        health.trials > 0 && [percent(health.top5), "among the first five"],
        [number(health.store_photos), "store photos"],
        [number(health.packshots), "packshots"],
      ),
      h("p.quiet", health.note, health.fitted_at && ` Checked ${when(health.fitted_at)}, with ${health.model}.`),
      health.warning && h("p.notice.warn", health.warning),
      !health.up_to_date && h("p.notice", `There have been changes since the last check.${calibration.automatic ? " The next one starts by itself." : ""}`),
    ),
    suggestedMerges(health),
    health.weeks.length > 0 && weeks(health.weeks),
    health.next_photos.length > 0 && nextPhotos(health.next_photos),
    calibration.coverage.length > 0 && precisions(calibration),
    health.mislabelled.length > 0 && card(`Perhaps mislabelled: ${counted(health.mislabelled.length, "picture")}`, h(".scroll.tall.stack", health.mislabelled.map(suspect))),
    h(
      ".columns",
      card(`More photos would help ${counted(health.need_photos_count, "SKU")}`, needy.length ? table(["SKU", "Why"], needy, ".tall") : h("p.quiet", "None stands out.")),
      card(`Confused: ${counted(confused.length, "pair")}`, confused.length ? table(["SKU", "And", "Times"], confused, ".tall") : h("p.quiet", "None has been found.")),
    ),
  ];
}

function precisions(calibration) {
  const { coverage, precision } = calibration;
  const rows = coverage.map((row) => [
    percent(row.precision, (100 * row.precision) % 1 ? 1 : 0),
    percent(row.known_matched, 0),
    percent(row.strangers_matched, 0),
    h(".row", row.precision === precision ? badge("In use", "good") : button("Use this", () => api.patch("calibration", { precision: row.precision }).then(reload))),
  ]);
  return card("How sure a match must be", h("p.quiet", "The more often a match must be right, the fewer crops get one."), table(["Matches right", "Your products matched", "Other products matched", ""], rows), strangers(calibration));
}

function suspect(found) {
  const path = `references/${found.reference}`;
  const done = (text) => () => (row.remove(), toast(text));
  const move = button("Move it there", () => api.patch(path, { sku: found.looks_like.sku }).then(done(`Moved to ${found.looks_like.name}.`)), ".small");
  const remove = deleter("Delete", "Delete this picture?", "Lookups stop using it at once.", () => api.delete(path).then(done("Deleted.")), ".small");
  const about = h("div", h("div", h("small", "Is under "), skuLink(found)), h("div", h("small", "Looks like "), skuLink(found.looks_like), h("small", ` ${percent(found.confidence, 0)}`)));
  const row = h(".candidate", picture(found.reference), h(".row.spread", about, h(".row", move, remove)));
  return row;
}
