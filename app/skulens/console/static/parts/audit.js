// What was found in a dataset.

import { h, number } from "../lib/dom.js";
import { figures } from "../lib/ui.js";

const FINDINGS = {
  unreadable: "Unreadable files",
  skipped: "Files that were not read",
  under_two_skus: "Pictures under two SKUs",
  duplicates_across_parts: "Files in more than one part",
  duplicates_within_parts: "Files that a part holds twice",
  near_duplicates: "Near-duplicates",
  groups_across_parts: "Photos with crops in more than one part",
};

const line = (finding) => (Array.isArray(finding) ? finding.join(" = ") : finding.file ? `${finding.file}: ${finding.reason}` : finding);

export function auditView(audit) {
  const found = Object.entries(FINDINGS).filter(([name]) => audit[name].length);
  const parts = Object.entries(audit.parts).filter(([, count]) => count);
  return [
    figures([number(Object.keys(audit.class_sizes).length), "SKUs"], audit.boxes && [number(audit.boxes), "boxes"], ...parts.map(([part, count]) => [number(count), `${audit.boxes ? "photos" : "pictures"} in ${part}`])),
    h("p.quiet", audit.summary[0]),
    audit.summary.length > 1 ? audit.summary.slice(1).map((text) => h("p.notice.warn", text)) : h("p.notice.good", "The audit found nothing wrong."),
    found.map(([name, title]) => h("details", h("summary", title), h("pre", audit[name].map(line).join("\n")))),
  ];
}
