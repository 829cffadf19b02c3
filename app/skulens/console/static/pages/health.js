// How well the catalogue will answer, and where a person can help.

import { api, may } from "../lib/api.js";
import { counted, fill, h, number, route, when } from "../lib/dom.js";
import { keepRefreshing } from "../lib/lists.js";
import { basis, score } from "../lib/scores.js";
import { button, card, empty, figures, go, heading, link, reload, table } from "../lib/ui.js";
import { plain } from "../lib/words.js";
import { skuLink } from "../parts/choosing.js";
import { nextPhotos, precisionCard, weeks } from "../parts/health.js";
import { suggestedMerges } from "../parts/merging.js";
import { suspects } from "../parts/suspects.js";

const REASONS = {
  no_pictures: "No pictures",
  packshots_only: "Only packshots",
  few_photos: "Few store photos",
  often_missed: "Its own photos often miss it",
};

/** Returns a notice while the last check is behind the catalogue. It says so when a newer one has finished. */
function staleNotice({ up_to_date: isCurrent, fitted_at: checked }, isAutomatic, signal) {
  if (isCurrent) return null;
  const notice = h(".notice.row.spread", `${checked ? "There have been changes since the last check." : "It has not been checked yet."}${isAutomatic ? " The next check starts by itself." : ""}`);
  const noticed = new AbortController();
  keepRefreshing(AbortSignal.any([signal, noticed.signal]), () => 4, async () => {
    if ((await api.get("calibration")).fitted_at === checked) return;
    fill(notice, "A newer check has finished.", button("Show it", reload));
    noticed.abort();
  });
  return notice;
}

export async function healthPage({ signal }) {
  const [health, calibration] = await Promise.all([api.get("catalogue/health"), api.get("calibration")]);
  if (!health.fitted_at && health.up_to_date) {
    const advice = "Once the catalogue has pictures, this page shows the accuracy to expect, and what to put right.";
    return [heading("Health"), empty("There is nothing to judge yet", advice, link("Import products", "#/imports", ".button.primary")), precisionCard(calibration)];
  }
  const refit = async () => go(route`#/jobs/${(await api.post("jobs", { kind: "calibrate" })).id}`);
  const needy = health.need_photos.map((sku) => [skuLink(sku), REASONS[sku.reason]]);
  const confused = health.confused.map(({ skus, count }) => [...skus.map(skuLink), number(count)]);
  const accuracy = health.trials > 0 ? [[score(health.top1, health.trials), "first answers right"], [score(health.top5, health.trials), "among the first five"]] : [];
  return [
    heading("Health", may("admin") && button("Check again now", refit)),
    card(
      null,
      health.fitted_at && [
        figures(...accuracy, [number(health.store_photos), "store photos"], [number(health.packshots), "packshots"]),
        h("p.quiet", health.trials > 0 ? basis(health.trials) : "There are too few store photos to measure the accuracy.", ` Checked ${when(health.fitted_at)}.`),
      ],
      health.warning && h("p.notice.warn", plain(health.warning)),
      staleNotice(health, calibration.automatic, signal),
    ),
    suggestedMerges(health),
    suspects(health.mislabelled),
    health.weeks.length > 0 && weeks(health.weeks),
    health.next_photos.length > 0 && nextPhotos(health.next_photos),
    precisionCard(calibration),
    h(
      ".columns",
      card(`More photos would help ${counted(health.need_photos_count, "SKU")}`, needy.length ? table(["SKU", "Why"], needy, ".tall") : h("p.quiet", "None stands out.")),
      card(`Confused: ${counted(confused.length, "pair")}`, confused.length ? table(["SKU", "And", "Times"], confused, ".tall") : h("p.quiet", "None has been found.")),
    ),
  ];
}
