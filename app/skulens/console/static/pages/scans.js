// Past scans, newest first.

import { api } from "../lib/api.js";
import { counted, fill, h, number, route, when } from "../lib/dom.js";
import { paged, searching } from "../lib/lists.js";
import { setAddress } from "../lib/place.js";
import { badge, complain, empty, heading, link, toast } from "../lib/ui.js";
import { isUnderWay } from "../parts/jobs.js";
import { followScan, scanDeleter, titleOfScan } from "../parts/scan/record.js";
import { photoUrl } from "../parts/scan/photo.js";
import { placeFields } from "../parts/scan/places.js";
import { trainingOffer } from "../parts/scan/training.js";

export async function scansPage({ query, signal }) {
  const [{ items: recent }, offer] = await Promise.all([api.get("scans", { limit: 100 }), trainingOffer(signal)]);
  const { store, shelf, fields } = placeFields(recent, Object.fromEntries(query), { type: "search", placeholder: "Any" });
  const results = h("div");
  const filters = () => ({ store: store.value.trim(), shelf: shelf.value.trim() });

  function none() {
    if (recent.length) return empty("No scan matches", "A store or a shelf is found by its whole name. Pick one of the suggestions.");
    return empty("There are no scans yet", "Photograph a shelf, and its products are found and counted.", link("Scan a shelf", "#/scan", ".button.primary"));
  }

  function search() {
    const rows = new Map(); // so that a further page leaves the earlier rows as they are
    const rowOf = (scan) => rows.get(scan.id) ?? rows.set(scan.id, row(scan, signal)).get(scan.id);
    return paged("scans", { ...filters(), limit: 24 }, (scans) => (scans.length ? h(".scans", scans.map(rowOf)) : none()));
  }

  // The filters are kept in the address, so that going back returns to them.
  const both = {
    get value() {
      return `${new URLSearchParams(Object.entries(filters()).filter(([, value]) => value))}`;
    },
  };
  await searching(both, search, (found, text) => {
    fill(results, found);
    if (results.isConnected) setAddress(`#/scans${text && "?"}${text}`);
  });
  return [heading("Past scans"), offer, recent.length > 0 && h(".places.filters", { oninput: both.oninput }, fields), results];
}

function row(first, signal) {
  const outcome = h(".row");
  const show = (scan) => fill(outcome, outcomeOf(scan));
  show(first);
  followScan(first, signal, show, 2).catch((error) => error.status === 404 || complain(error));
  const onDeleted = () => {
    element.hidden = true;
    toast("The scan is deleted.");
  };
  const photo = first.photos[0].cleared ? h(".picture", "Photo cleared") : h("img.picture", { loading: "lazy", alt: "", src: photoUrl(first, 256) });
  const open = h("a", { href: route`#/scans/${first.id}` }, photo, h("div", h("strong", titleOfScan(first)), h("small", when(first.taken_at)), outcome));
  const element = h("article.card", open, scanDeleter(first, onDeleted, ".small"));
  return element;
}

function outcomeOf(scan) {
  if (isUnderWay(scan)) return badge(scan.state === "queued" ? "Waiting" : "Scanning", "warn");
  if (scan.state === "failed") return badge("Failed", "bad");
  return [
    h("span", counted(scan.facings, "facing"), scan.unknown > 0 && `, ${number(scan.unknown)} unknown`),
    scan.warnings.length > 0 && badge(counted(scan.warnings.length, "warning"), "warn"),
    scan.confirmed_at && badge("Confirmed", "good"),
  ];
}
