// The catalogue in bulk, in and out.

import { api } from "../lib/api.js";
import { counted, fill, h, route } from "../lib/dom.js";
import { button, card, field, form, go, heading, select, submit } from "../lib/ui.js";
import { columnChooser } from "../parts/columns.js";
import { isUnderWay, jobList, jobView } from "../parts/jobs.js";
import { uploader } from "../parts/uploader.js";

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

export async function importsPage({ signal }) {
  const offer = h(".stack"); // to import what has been checked
  let checked = null; // the job that checks what the form holds now
  const withdraw = () => {
    if (checked) fill(offer, h("p.notice.warn", "The files or the options have changed since this check. Check again."));
    checked = null;
  };
  const files = uploader("Drop a spreadsheet, pictures, a folder or a ZIP here", withdraw);
  const columns = columnChooser();
  const [current, earlier] = [h(".stack"), h("div")];
  const list = async () => fill(earlier, await jobList({ kind: ["import", "undo-import", "export-catalogue"] }, "None yet."));
  const start = async (fields, isCheck) => {
    const job = await files.send("imports", { ...fields, dry_run: isCheck });
    const follow = (now) => {
      if (isUnderWay(now) || !view.isConnected) return;
      columns.offer(now.result?.tables ?? []);
      if (!isCheck && now.result) files.clear();
      const count = checked === job && now.result?.change_count;
      if (count) fill(offer, h(".row", button("Import", () => start(fields, false), ".primary"), h("span.quiet", `This makes the ${counted(count, "change")} above.`)));
      list();
    };
    const view = h(".stack");
    checked = isCheck ? job : null;
    fill(offer);
    fill(current, view, offer);
    fill(view, jobView(job, signal, follow));
    current.scrollIntoView({ block: "nearest" });
  };
  const options = h(".fields", field("The pictures are", select("kind", KINDS)), field("A picture's SKU is", select("layout", LAYOUTS)), field("A CSV file's alphabet", select("encoding", ENCODINGS)));
  const exporting = async () => go(route`#/jobs/${(await api.post("exports")).id}`);
  const send = (fields, pressed) => start({ ...fields, columns: columns.values() }, pressed?.name !== "unchecked");
  const importer = form(send, files.element, h("details", h("summary", "Options"), options), columns.element, submit("Check first", h("button", { name: "unchecked" }, "Import unchecked")));
  importer.oninput = withdraw;
  await list();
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
