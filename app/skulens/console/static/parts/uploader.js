// Files or a folder on their way to a job.

import { api } from "../lib/api.js";
import { counted, fill, h, percent } from "../lib/dom.js";
import { dropZone } from "../lib/files.js";
import { asOneFile } from "../lib/zip.js";

const isTable = (path) => /^[^/]*\.(csv|tsv|xlsx)$/i.test(path);

/** What is dropped adds up, as a table and its pictures may lie in different places. */
export function uploader(text, onChoice = () => {}) {
  const chosen = new Map();
  const status = h(".stack");
  const show = () => {
    const names = [...new Set([...chosen.keys()].map((path) => path.split("/")[0]))];
    const summary = `${counted(chosen.size, "file")}: ${names.slice(0, 4).join(", ")}${names.length > 4 ? "…" : ""}`;
    fill(status, chosen.size > 0 && h(".row.spread", h("strong", summary), h("button.small", { type: "button", onclick: clear }, "Clear")));
    return names;
  };
  const clear = () => {
    chosen.clear();
    onChoice(show());
  };
  const zone = dropZone({ text, choose: "Choose files", multiple: true, folder: true }, (files) => {
    const isZip = (path) => /^[^/]*\.zip$/i.test(path);
    if (files.some(({ path }) => isZip(path)) || [...chosen.keys()].some(isZip)) chosen.clear(); // a ZIP goes alone
    if (files.some(({ path }) => isTable(path))) for (const path of [...chosen.keys()].filter(isTable)) chosen.delete(path); // a corrected one may have a new name
    for (const each of files) chosen.set(each.path, each);
    onChoice(show());
  });
  const step = (verb) => (share) => fill(status, h("progress", { value: share, ariaLabel: verb }), h("small", `${verb}, ${percent(share, 0)}`));
  return {
    element: h(".stack", zone, status),
    clear,
    async send(path, fields) {
      if (!chosen.size) throw new Error("Choose a file or a folder first.");
      try {
        const file = await asOneFile([...chosen.values()], step("Packing"));
        return await api.upload(path, { ...fields, file }, { progress: step("Uploading") });
      } finally {
        show();
      }
    },
  };
}
