// What was found in a dataset.

import { h, number } from "../lib/dom.js";
import { figures } from "../lib/ui.js";

const FINDINGS = {
  single_picture_skus: "SKUs with only one picture",
  held_out_skus: "SKUs with no training picture",
  unlabelled_files: "Pictures with no label",
  unreadable: "Unreadable files",
  skipped: "Files that were not read",
  under_two_skus: "Pictures under two SKUs",
  duplicates_across_parts: "Files in more than one part",
  duplicates_within_parts: "Files that a part holds twice",
  near_duplicates: "Near-duplicates",
  groups_across_parts: "Photos with crops in more than one part",
};
const PARTS = { train: "to train on", val: "for validation", test: "for testing" };
const FEW = 10; // findings of one kind, which are shown unfolded

const line = (finding) => (Array.isArray(finding) ? finding.join(" = ") : finding.file ? `${finding.file}: ${finding.reason}` : finding);

function verdict({ summary: [, ...findings], single_picture_skus: singles }) {
  const older = !singles && h("p.notice", "This audit is from an earlier release, which did not look for thin SKUs or missing labels. Upload the dataset again to have those named.");
  return [findings.map((text) => h("p.notice.warn", text)), older || (!findings.length && h("p.notice.good", "The audit found nothing wrong."))];
}

export function auditView(audit) {
  const found = Object.entries(FINDINGS).filter(([name]) => audit[name]?.length);
  const parts = Object.entries(audit.parts).filter(([, count]) => count).map(([part, count]) => [number(count), `${audit.boxes ? "photos" : "pictures"} ${PARTS[part]}`]);
  return [
    figures([number(Object.keys(audit.class_sizes).length), "SKUs"], audit.boxes && [number(audit.boxes), "boxes"], ...parts),
    h("p.quiet", audit.summary[0]),
    verdict(audit),
    found.map(([name, title]) => h("details", { open: audit[name].length <= FEW }, h("summary", title), h("pre", { tabIndex: 0 }, audit[name].map(line).join("\n")))),
  ];
}
