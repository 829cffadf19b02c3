// Pictures to train on, and their audits.

import { api } from "../lib/api.js";
import { h, number, route, when } from "../lib/dom.js";
import { button, card, deleter, field, figures, form, go, heading, link, submit, table } from "../lib/ui.js";
import { auditView } from "../parts/audit.js";
import { startJob } from "../parts/jobs.js";
import { uploader } from "../parts/uploader.js";

export async function datasetsPage() {
  const name = h("input", { name: "name", required: true, maxLength: 60 });
  const files = uploader("Drop a folder or a ZIP here", ([first = ""]) => (name.value ||= first.replace(/\.zip$/i, "").slice(0, 60)));
  const upload = async (fields) => go(route`#/jobs/${(await files.send("datasets", fields)).id}`);
  const [listed, scans] = await Promise.all([api.all("datasets"), api.get("datasets/scans")]); // it is not listed while it is empty
  const rows = (listed.some((each) => each.name === scans.name) ? listed : listed.toSpliced(1, 0, scans)).map((each) => [
    link(each.name, each.name === "catalogue" ? "#/skus" : route`#/datasets/${each.name}`),
    number(each.pictures),
    each.boxes > 0 && number(each.boxes),
    number(each.skus),
    when(each.created_at) ?? "Always current",
  ]);
  const layouts = "A folder for each SKU; or train, val and test folders of those; or loose pictures with no labels; or shelf photos with COCO or YOLO boxes, which also train the detector. A dataset does not change the catalogue.";
  return [
    heading("Datasets"),
    h(".columns", card(null, table(["Name", "Pictures", "Boxes", "SKUs", "Uploaded"], rows)), card("Upload a dataset", form(upload, h("p.quiet", layouts), files.element, field("Name", name), submit("Upload")))),
  ];
}

export async function datasetPage({ name }) {
  const { audit, pictures, boxes, skus } = await api.get(route`datasets/${name}`);
  const confirmed = name === "scans" && !audit && [
    figures([number(pictures), "photos"], [number(boxes), "boxes"], [number(skus), "SKUs"]),
    h("p.quiet", "These are the ", link("scans", "#/scans"), " that a person has confirmed, so it is always current."),
  ];
  const remove = () => api.delete(route`datasets/${name}`).then(() => go("#/datasets"));
  const score = name !== "catalogue" && skus > 0 && button("Score the catalogue on it", () => startJob({ kind: "evaluate", dataset: name, protocol: "live" }));
  return [
    heading(name, score, pictures > 0 && link("Train on it", route`#/training?dataset=${name}`, ".button.primary"), audit && deleter("Delete", `Delete ${name}?`, "Models that were trained on it stay.", remove)),
    confirmed ? card(null, confirmed) : card("Audit", audit ? auditView(audit) : h("p.quiet", "The catalogue is audited by each job that uses it.")),
  ];
}
