// The catalogue in bulk, in and out.

import { api } from "../lib/api.js";
import { counted, fill, h, route } from "../lib/dom.js";
import { setAddress } from "../lib/place.js";
import { button, card, field, form, go, heading, select, submit } from "../lib/ui.js";
import { columnChooser } from "../parts/columns.js";
import { isUnderWay, jobList, jobView } from "../parts/jobs.js";
import { uploader } from "../parts/uploader.js";

export const IMPORT_KINDS = ["import", "undo-import", "export-catalogue"];

const KINDS = [["", "Tell by themselves"], ["packshot", "Packshots"], ["store", "Store photos"]];
const LAYOUTS = [["auto", "Tell by itself"], ["folders", "Its folder's name"], ["names", "Its file's name"]];
const ENCODINGS = [
  ["", "Unicode or Western European"], ["windows-1250", "Central European"], ["windows-1251", "Cyrillic"],
  ["windows-1253", "Greek"], ["windows-1254", "Turkish"], ["windows-1257", "Baltic"], ["windows-1255", "Hebrew"],
  ["windows-1256", "Arabic"], ["cp932", "Japanese"], ["gb18030", "Chinese, simplified"], ["cp950", "Chinese, traditional"],
  ["cp949", "Korean"], ["cp874", "Thai"], ["mac-roman", "Macintosh"], ["cp850", "MS-DOS"],
];

const WAYS = [
  ["A spreadsheet", "CSV or .xlsx, with the columns sku, name, barcode and image. Other columns become labels. Add its pictures, if it has any."],
  ["A folder for each SKU", "007/front.jpg, 007/back.jpg, 008/front.jpg"],
  ["Pictures named by SKU or barcode", "007.jpg, 007_back.jpg, 7038010000737.png"],
  ["From a web shop", "The product export of Shopify or WooCommerce, or a feed for Google Merchant Center. Add its pictures, as no web address is fetched."],
  ["From other tools", "COCO or YOLO boxes with their shelf photos, a PP-ShiTu gallery, or the CSV of Google's Product Search."],
];

export async function importsPage({ query, signal }) {
  const offer = h(".stack"); // to import what has been checked
  const files = uploader("Drop a spreadsheet, pictures, a folder or a ZIP here", withdraw);
  const columns = columnChooser();
  const current = h(".stack");
  let sent = null; // the last job, unless the form has been changed since

  /** The job is kept in the address, so that a reload goes on following it. */
  function show(job, onEnd) {
    fill(offer);
    fill(current, jobView(job, signal, (now) => isUnderWay(now) || onEnd?.(now)), offer);
    if (!signal.aborted) setAddress(route`#/imports?job=${job.id}`);
  }

  async function start(fields, isCheck) {
    const job = await files.send("imports", { ...fields, dry_run: isCheck });
    sent = job;
    show(job, ({ result }) => {
      if (sent !== job || !result) return;
      columns.offer(result.tables);
      if (!isCheck) clear();
      else if (result.change_count) fill(offer, h(".row", button("Import", () => start(fields, false), ".primary"), h("span.quiet", `This makes the ${counted(result.change_count, "change")} above.`)));
    });
    current.scrollIntoView({ block: "nearest" });
  }

  function withdraw() {
    if (sent?.parameters.dry_run) fill(offer, h("p.notice.warn", "The files or the options have changed since this check. Check again."));
    sent = null;
  }

  function clear() {
    importer.reset();
    files.clear();
  }

  const options = h(".fields", field("The pictures are", select("kind", KINDS)), field("A picture's SKU is", select("layout", LAYOUTS)), field("A CSV file's alphabet", select("encoding", ENCODINGS)));
  const exporting = async () => go(route`#/jobs/${(await api.post("exports")).id}`);
  const send = (fields, pressed) => start({ ...fields, columns: columns.values() }, pressed?.name !== "unchecked");
  const importer = form(send, files.element, h("details", h("summary", "Options"), options), columns.element, submit("Check first", h("button", { name: "unchecked" }, "Import unchecked")));
  importer.oninput = withdraw;
  const forgotten = (error) => (error.status === 404 ? null : Promise.reject(error));
  const [earlier, last] = await Promise.all([jobList({ kind: IMPORT_KINDS }, "None yet.", signal), query.has("job") && api.get(route`jobs/${query.get("job")}`).catch(forgotten)]);
  if (last) show(last, () => last.parameters.dry_run && !sent && fill(offer, h("p.quiet", "To import this, choose its files again.")));
  return [
    heading("Import and export", button("Export the catalogue", exporting)),
    h(
      ".columns",
      card("Import", importer, h("small", "A check shows each change before anything is written. An import adds and updates, deletes nothing, and can be undone.")),
      card("What you can import", WAYS.map(([title, how]) => h("p", h("strong", title), h("br"), h("span.quiet", how)))),
    ),
    current,
    card("Earlier imports and exports", earlier),
  ];
}
