// Signing in, the frame, and which page an address shows. A new page is a line in SECTIONS.

import { may, request, session } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { draftsUnder, dropAllDrafts } from "./lib/drafts.js";
import { currentPlace, noteFocus, restoreFocus } from "./lib/place.js";
import { ignoreSecondPresses } from "./lib/presses.js";
import { button, confirm, empty, form, input, link, submit } from "./lib/ui.js";
import { assortmentPage, assortmentsPage } from "./pages/assortments.js";
import { datasetPage, datasetsPage } from "./pages/datasets.js";
import { healthPage } from "./pages/health.js";
import { historyPage } from "./pages/history.js";
import { importsPage } from "./pages/imports.js";
import { jobPage, jobsPage } from "./pages/jobs.js";
import { keysPage } from "./pages/keys.js";
import { modelsPage } from "./pages/models.js";
import { newScanPage, unsentPhoto } from "./pages/new-scan.js";
import { planogramPage, planogramsPage } from "./pages/planograms.js";
import { reportPage } from "./pages/reports.js";
import { cropsPage, groupsPage, proposalsPage } from "./pages/review.js";
import { scanPage } from "./pages/scan.js";
import { scansPage } from "./pages/scans.js";
import { shelvesPage } from "./pages/shelves.js";
import { skuPage, skusPage } from "./pages/skus.js";
import { trainingPage } from "./pages/training.js";
import { tryPage } from "./pages/try.js";
import { webhookPage, webhooksPage } from "./pages/webhooks.js";
import { sendEdits, unsavedEdits } from "./parts/scan/outbox.js";

// `page` is at #/PATH, and `one` at #/PATH/NAME. Roles only hide what the API would refuse anyway.
const SECTIONS = {
  Scan: [
    { path: "scan", title: "New scan", role: "lookup", page: newScanPage },
    { path: "scans", title: "Past scans", role: "lookup", page: scansPage, one: scanPage },
    { path: "planograms", title: "Planograms", role: "lookup", page: planogramsPage, one: planogramPage },
    { path: "shelves", title: "Shelves", role: "lookup", page: shelvesPage },
  ],
  Reports: [
    { path: "report-share", title: "Share", role: "operator", page: reportPage("share") },
    { path: "report-availability", title: "Availability", role: "operator", page: reportPage("availability") },
    { path: "report-misplaced", title: "Misplaced", role: "operator", page: reportPage("misplaced") },
    { path: "report-compliance", title: "Compliance", role: "operator", page: reportPage("compliance") },
    { path: "report-shelves", title: "Shelves scanned", role: "operator", page: reportPage("shelves") },
  ],
  "Try it": [{ path: "try", title: "Try it", role: "lookup", page: tryPage }],
  Catalogue: [
    { path: "skus", title: "SKUs", role: "lookup", page: skusPage, one: skuPage },
    { path: "assortments", title: "Assortments", role: "lookup", page: assortmentsPage, one: assortmentPage },
    { path: "imports", title: "Import and export", role: "operator", page: importsPage },
    { path: "history", title: "History", role: "operator", page: historyPage },
    { path: "health", title: "Health", role: "operator", page: healthPage },
  ],
  Review: [
    { path: "review", title: "Unsure crops", role: "operator", page: cropsPage },
    { path: "unknown", title: "Unknown products", role: "operator", page: groupsPage },
    { path: "proposals", title: "Proposals", role: "operator", page: proposalsPage },
  ],
  Training: [
    { path: "training", title: "Train", role: "admin", page: trainingPage },
    { path: "datasets", title: "Datasets", role: "admin", page: datasetsPage, one: datasetPage },
    { path: "models", title: "Models", role: "admin", page: modelsPage },
    { path: "jobs", title: "Jobs", role: "admin", page: jobsPage, one: jobPage, roleOfOne: "operator" },
  ],
  Admin: [
    { path: "keys", title: "Keys", role: "admin", page: keysPage },
    { path: "webhooks", title: "Webhooks", role: "admin", page: webhooksPage, one: webhookPage },
  ],
};

const app = document.getElementById("app");
const brand = () => h("span.brand", h("img", { src: "console/static/icon.svg", alt: "", width: 28, height: 28 }), "skulens");
const tabAt = (path) => Object.values(SECTIONS).flat().find((tab) => tab.path === path);
const firstPage = matchMedia("(max-width: 46rem), (pointer: coarse)").matches ? "scan" : "try";
let leaving = new AbortController();
let shownPlace = null; // of the page on the screen

async function render() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  for (const open of document.querySelectorAll("dialog")) open.close();
  if (shownPlace) Object.assign(shownPlace, { scroll: scrollY, focus: noteFocus(app.querySelector("main")) });
  shownPlace = null;
  if (!session.current) return signIn();
  sendEdits();
  const [, path, name, search] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)(.*)/);
  let tab = tabAt(path || firstPage);
  let content;
  app.ariaBusy = true;
  try {
    const page = name ? tab?.one : tab?.page;
    if (!page) throw new Error("There is no such page.");
    if (!may((name && tab.roleOfOne) || tab.role)) throw new Error(`This page needs a key with the ${tab.role} role.`);
    const belongsTo = (other) => {
      tab = tabAt(other);
    };
    content = await page({ name: decodeURIComponent(name), query: new URLSearchParams(search), signal, belongsTo });
  } catch (error) {
    content = empty("This page cannot be shown", error.message, link("Back to the start", "#/", ".button"));
  }
  if (signal.aborted) return;
  document.title = `${tab?.title ?? "Not found"} · skulens`;
  fill(app, frame(tab, content));
  shownPlace = currentPlace();
  const main = app.querySelector("main");
  if (!restoreFocus(main, shownPlace.focus)) main.focus({ preventScroll: true });
  scrollTo(0, shownPlace.scroll);
  app.ariaBusy = false;
}

function frame(current, content) {
  const sections = Object.entries(SECTIONS).map(([title, tabs]) => [title, tabs.filter(({ role }) => may(role))]).filter(([, tabs]) => tabs.length);
  const filters = (path) => (path.startsWith("report-") && current?.path.startsWith("report-") ? location.hash.replace(/^[^?]*/, "") : "");
  const entry = (title, { path }, isCurrent) => h("a", { href: `#/${path}${filters(path)}`, "aria-current": isCurrent ? "page" : null }, title);
  const [, siblings = []] = sections.find(([, tabs]) => tabs.includes(current)) ?? [];
  const { name, role } = session.current;
  const side = h(
    ".side",
    brand(),
    h("nav", { "aria-label": "Sections" }, sections.map(([title, tabs]) => entry(title, tabs[0], tabs.includes(current)))),
    h(".account", h("small", name, h("br"), `Role: ${role}`), button("Sign out", signOut, ".small")),
  );
  const tabs = siblings.length > 1 && h("nav.tabs", { "aria-label": "Pages" }, siblings.map((tab) => entry(tab.title, tab, tab === current)));
  return h(".frame", h("header", side), h("main", { tabIndex: -1 }, tabs, content));
}

/** Unlike a session that expires, this also clears what the browser has kept, as the next person may be another. */
async function signOut() {
  const unsent = unsentPhoto() || unsavedEdits().length || draftsUnder("planogram:").length;
  if (unsent && !(await confirm("Sign out?", "A photo, a correction or a planogram has not reached the service yet, and would be lost.", "Sign out"))) return;
  await request("DELETE", "console/session");
  dropAllDrafts();
  session.onEnd();
}

function signIn() {
  const send = async ({ key }) => {
    if (!/^[!-~]+$/.test(key.trim())) throw new Error("That holds characters that no key has. Copy it again.");
    session.current = await request("POST", "console/session", null, { headers: { Authorization: `Bearer ${key.trim()}` } });
    await render();
  };
  const hint = "Ask an admin for one. The first admin key is printed when the service first starts.";
  const key = input("Your key", "key", { type: "password", required: true, autocomplete: "current-password" }, hint);
  fill(app, h("main.sign-in.card.stack", h("h1", brand()), form(send, key, submit("Sign in"))));
  app.ariaBusy = false;
  key.focus();
}

session.onEnd = () => {
  session.current = null;
  render();
};
history.scrollRestoration = "manual"; // the browser would restore it before the page has been fetched
ignoreSecondPresses();
addEventListener("hashchange", render);
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault()); // or a miss opens the file
session.current = await request("GET", "console/session").catch(() => null);
await render();
