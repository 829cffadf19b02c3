// Looking up one crop, or boxes on a shelf photo, and putting the answers right.

import { api, may } from "../lib/api.js";
import { counted, fill, h } from "../lib/dom.js";
import { dropZone } from "../lib/files.js";
import { badge, button, card, confirm, empty, heading, link, select, toast } from "../lib/ui.js";
import { plain } from "../lib/words.js";
import { candidates, chooseSku, newSku, skuLink } from "../parts/choosing.js";
import { boxEditor, loadImage } from "../parts/photo/editor.js";
import { legend } from "../parts/photo/legend.js";
import { workspace } from "../parts/photo/workspace.js";
import { Bench } from "../parts/try/bench.js";
import { facings, skuOf } from "../parts/try/facings.js";

const VERDICTS = { match: "Match", ambiguous: "Unsure", unknown: "Not one of yours", error: "Failed" };

function markOf(item) {
  const { id, box, told, result } = item;
  const label = skuOf(item)?.name ?? (result?.status === "ambiguous" ? result.matches[0].name : null);
  return { id, box, label, kind: told ? "corrected" : (result?.status ?? "waiting") };
}

export async function tryPage({ signal }) {
  const [{ items: some }, { items: assortments }, { warning }] = await Promise.all([
    api.get("skus", { limit: 1 }),
    api.get("assortments", { limit: 1000 }),
    may("operator") ? api.get("calibration") : {},
  ]);
  const bench = new Bench(signal, draw);
  const names = assortments.map(({ name }) => name);
  if (!names.includes(bench.assortment)) bench.assortment = "";
  const assortment = select("assortment", [["", "The whole catalogue"], ...names], bench.assortment);
  const [body, answers] = [h(".stack"), h(".stack")];
  const modes = ["One product", "Shelf photo"].map((label, i) => button(label, () => switchTo(i === 1)));
  let [image, editor, layout, chosen, adjusting] = [null, null, null, bench.boxes.at(-1)?.id, false];

  function switchTo(shelf) {
    bench.shelf = shelf;
    arrange();
  }

  const mayReplace = () => !bench.boxes.length || confirm("Leave this photo?", `You would lose ${counted(bench.boxes.length, "box", "boxes")} on it.`, "Leave it");

  async function open(file) {
    if (!(await mayReplace())) return;
    await bench.open(file);
    await showPicture();
  }

  async function showPicture() {
    const { file } = bench;
    const loaded = file && (await loadImage(URL.createObjectURL(file)));
    if (file !== bench.file) return;
    if (loaded) URL.revokeObjectURL(loaded.src);
    image = loaded && Object.assign(loaded, { className: "large", alt: file.name });
    editor = image && newEditor();
    layout = editor && workspace(editor);
    arrange();
  }

  function newEditor() {
    const onChoose = (id) => {
      [chosen, adjusting] = [id, false];
      draw();
    };
    const onDraw = (box) => {
      chosen = bench.add(box);
      bench.update();
    };
    const onAdjust = (id, box) => {
      bench.forget([Object.assign(bench.boxes.find((item) => item.id === id), { box })]);
      bench.update();
    };
    return boxEditor({ size: [image.naturalWidth, image.naturalHeight], signal, onChoose, onDraw, onAdjust });
  }

  function arrange() {
    for (const [i, mode] of modes.entries()) mode.ariaPressed = bench.shelf === (i === 1);
    const clear = bench.file && h(".row", button("Clear the picture", () => open(null), ".small"));
    if (bench.shelf && editor) {
      fill(layout.panel, answers, zone, clear);
      fill(body, layout.element);
    } else {
      const preview = bench.file && card(null, image ?? h("p.quiet", "Your browser cannot show this file."), clear);
      fill(body, h(".columns", h(".stack", preview, zone), answers));
    }
    bench.update();
  }

  /** The new picture may change any answer that a person has not given, so those are asked for again. */
  async function teach(item, { sku, name }, isNew) {
    const { review, references } = await api.upload("feedback", { image: bench.file, box: item.box && JSON.stringify(item.box), sku, name: isNew && name });
    item.told = { sku, name, isProposal: Boolean(review) };
    if (review) toast(`Proposed as a picture of ${name}. It counts once an operator accepts it.`);
    else if (references[0].created) toast(`Saved as a picture of ${name}. The next lookup knows it.`);
    else toast(`${name} has this picture already.`, "plain");
    bench.forget([bench.whole, ...bench.boxes].filter(({ told }) => !told));
    bench.update();
  }

  function boxActions(item) {
    const remove = () => {
      bench.boxes = bench.boxes.filter((each) => each !== item);
      [chosen, adjusting] = [bench.boxes.at(-1)?.id, false];
      bench.update();
    };
    const adjust = () => {
      adjusting = true;
      editor.reveal(item.box, true);
      editor.focus();
      draw();
    };
    return [button("Move or resize", adjust), button("Remove the box", remove, ".danger")];
  }

  function answer(item) {
    if (!item.result) return card(null, h("p.quiet", "Looking it up…"), h("progress", { ariaLabel: "Looking it up" }));
    const { status, matches, reason, error, mayPass } = item.result;
    const teaches = may("field") && !error;
    const pick = (match, i) => match.sku !== item.told?.sku && button(i ? "This one" : "Confirm", () => teach(item, match), i || item.told || status === "unknown" ? "" : ".primary");
    const another = async () => {
      const sku = await chooseSku();
      if (sku) await teach(item, sku);
    };
    const explanation = (error ?? reason)?.detail ?? "Sure enough to act on.";
    return card(
      null,
      h(".row", badge(VERDICTS[status], status), h("span.quiet.grow", explanation, mayPass && " It will be tried again."), mayPass && button("Try now", () => bench.update())),
      item.told && h("p.notice.good", "You said that it is ", item.told.isProposal ? item.told.name : skuLink(item.told), "."),
      candidates(matches, teaches ? pick : null),
      (teaches || item.box) && h(".row", teaches && [button("Another SKU…", another), button("New SKU…", () => newSku((sku) => teach(item, sku, true)))], item.box && boxActions(item)),
    );
  }

  function draw() {
    const { shelf, items } = bench;
    if (!shelf) return fill(answers, items.length ? answer(items[0]) : empty("No answer yet", "Crop close to one product. Its SKU and the nearest others appear here."));
    const item = items.find(({ id }) => id === chosen);
    const advice = ["Drag a box around each product, and they are named and counted here. To have the boxes found for you, ", link("scan the shelf", "#/scan"), "."];
    fill(answers, item && answer(item), items.length ? facings(items) : empty("No answer yet", advice));
    if (!editor) return;
    const marks = items.map(markOf);
    const done = () => {
      adjusting = false;
      draw();
    };
    editor.show({ image, marks, chosen, tool: item && adjusting ? "adjust" : "draw" });
    fill(layout.tools, item && adjusting ? button("Done", done, ".primary") : h("small", "Drag to draw a box."));
    fill(layout.key, legend(marks));
  }

  const zone = dropZone({ text: "Drop or paste a picture here", choose: "Choose a picture", accept: "image/*,.heic", camera: true, signal }, ([{ file }]) => open(file));
  assortment.ariaLabel = "Look among";
  assortment.onchange = () => {
    bench.assortment = assortment.value;
    bench.forget([bench.whole, ...bench.boxes]);
    bench.update();
  };
  await showPicture();
  const first = may("operator") ? [link("Import your products", "#/imports"), ", or make a SKU from a picture here."] : "Ask an operator to import it.";
  return [
    heading("Try it", h(".switch", modes), names.length > 0 && h("div", assortment)),
    !some.length && h("p.notice.warn", "The catalogue is empty. ", first),
    body,
    warning && h("p.notice.warn", plain(warning), " ", link("Choose the precision", "#/health")),
  ];
}
