// Looking up one crop, or boxes on a shelf photo, and putting the answers right.

import { api, may } from "../lib/api.js";
import { counted, fill, h, number } from "../lib/dom.js";
import { dropZone } from "../lib/files.js";
import { badge, button, card, complain, empty, heading, link, select, table, toast } from "../lib/ui.js";
import { boxEditor } from "../parts/boxes.js";
import { candidates, chooseSku, newSku, skuLink } from "../parts/choosing.js";

const VERDICTS = {
  match: ["Match", "Sure enough to act on."],
  ambiguous: ["Unsure", "Probably one of these."],
  unknown: ["Not one of yours", "These are only the nearest."],
  error: ["Unusable"],
};

/** An item is `{box, result, told}`: its box if it has one, the service's answer, and a person's. */
const skuOf = (item) => item.told ?? (item.result?.status === "match" ? item.result.matches[0] : null);

export async function tryPage({ signal }) {
  const [{ items: some }, { items: assortments }, { warning }] = await Promise.all([
    api.get("skus", { limit: 1 }),
    api.get("assortments", { limit: 1000 }),
    may("operator") ? api.get("calibration") : {},
  ]);
  const assortment = select("assortment", [["", "The whole catalogue"], ...assortments.map(({ name }) => name)]);
  const [stage, answers, modes] = [h(".stack"), h(".stack"), h(".switch")];
  const columns = h(".columns", stage, answers);
  let [shelf, file, image, editor, items, chosen, asking] = [false, null, null, null, [], null, false];

  /** Boxes that are drawn while a lookup is under way share the next one. */
  async function ask() {
    const waiting = items.filter((item) => !item.result);
    draw();
    if (asking || !waiting.length) return;
    asking = true;
    const boxes = shelf && JSON.stringify(waiting.map(({ box }) => box));
    const failed = ({ message }) => ({ results: waiting.map(() => ({ status: "error", matches: [], error: { detail: message } })) });
    const { results } = await api.upload("lookup", { images: file, boxes, assortment: assortment.value }).catch(failed);
    waiting.forEach((item, i) => (item.result = results[i]));
    asking = false;
    await ask();
  }

  function restart(boxes = []) {
    items = shelf ? boxes.map(({ box, told }) => ({ box, told })) : file ? [{}] : [];
    chosen = items.at(-1);
    columns.classList.toggle("shelf", shelf);
    const mode = (label, value) => h("button", { "aria-pressed": shelf === value, onclick: () => ((shelf = value), restart()) }, label);
    fill(modes, mode("One product", false), mode("Shelf photo", true));
    const onDraw = (box) => (items.push((chosen = { box })), ask());
    editor = shelf && image && boxEditor(image.cloneNode(), { onDraw, onChoose: (item) => ((chosen = item), draw()) });
    const preview = editor ? editor.element : image ? h("img.large", { src: image.src, alt: file.name }) : h("p.quiet", "Your browser cannot show this file.");
    fill(stage, file && card(null, preview, editor && h("small", "Drag a box around each product.")), zone);
    return ask();
  }

  async function open([first]) {
    const shown = h("img", { src: URL.createObjectURL(first.file), alt: first.file.name });
    const usable = await shown.decode().then(() => true, () => false);
    if (image) URL.revokeObjectURL(image.src);
    [file, image] = [first.file, usable ? shown : null];
    await restart();
  }

  async function teach(item, sku, name) {
    await api.upload("feedback", { image: file, box: item.box && JSON.stringify(item.box), sku: sku.sku, name });
    item.told = sku;
    toast(`Saved as a picture of ${sku.name}. The next lookup knows it.`);
    draw();
  }

  function answer(item) {
    const remove = item.box && button("Remove the box", () => ((items = items.filter((each) => each !== item)), (chosen = items.at(-1)), draw()), ".small");
    if (!item.result) return card(null, h("p.quiet", "Looking it up…"), h("progress"));
    const { status, matches, error } = item.result;
    const [verdict, meaning] = VERDICTS[status];
    const teaches = may("operator") && !error;
    const pick = (match, i) => match.sku !== item.told?.sku && button(i ? "This one" : "Confirm", () => teach(item, match), i || item.told || status === "unknown" ? "" : ".primary");
    const another = async () => {
      const sku = await chooseSku();
      if (sku) await teach(item, sku);
    };
    return card(
      null,
      h(".row", badge(verdict, status), h("span.quiet.grow", error?.detail ?? (matches.length ? meaning : "There is nothing to compare it with yet.")), remove),
      item.told && h("p.notice.good", "You said that it is ", skuLink(item.told), "."),
      candidates(matches, teaches ? pick : null),
      teaches && h(".row", button("Another SKU…", another), button("New SKU…", () => newSku((sku) => teach(item, sku, sku.name)))),
    );
  }

  function facings() {
    const bySku = Map.groupBy(items.filter(skuOf), (item) => skuOf(item).sku);
    const rows = [...bySku.values()].sort((a, b) => b.length - a.length).map((own) => [skuLink(skuOf(own[0])), skuOf(own[0]).sku, number(own.length)]);
    const open = items.filter((item) => item.result && !skuOf(item)).length;
    return card("Facings", rows.length > 0 && table(["Product", "SKU", "Facings"], rows), open > 0 && h("p.quiet", `Not counted: ${counted(open, "product")} unsure or unknown.`));
  }

  function draw() {
    editor?.show?.(items, chosen, (item) => {
      const { status, matches } = item.result ?? { status: "waiting" };
      if (skuOf(item)) return ["match", skuOf(item).name];
      return [status, status === "ambiguous" ? `${matches[0].name}?` : (VERDICTS[status]?.[0] ?? "…")];
    });
    const advice = !shelf ? "Crop close to one product. Its SKU and the nearest others appear here." : "Draw a box around each product on the photo. They are named and counted here.";
    fill(answers, chosen ? answer(chosen) : empty("No answer yet", advice), shelf && items.some((item) => item.result) && facings());
  }

  const zone = dropZone({ text: "Drop or paste a picture here", choose: "Choose a picture", accept: "image/*,.heic", camera: true, signal }, open);
  assortment.ariaLabel = "Look among";
  assortment.onchange = () => restart(items).catch(complain);
  await restart();
  const first = may("operator") ? [link("Import your products", "#/imports"), ", or make a SKU from a picture here."] : "Ask an operator to import it.";
  return [
    heading("Try it", modes, assortments.length > 0 && h("div", assortment)),
    !some.length && h("p.notice.warn", "The catalogue is empty. ", first),
    columns,
    warning && h("p.notice.warn", warning, " ", link("Choose the precision", "#/health")),
  ];
}
