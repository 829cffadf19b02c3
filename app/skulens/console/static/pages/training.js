// Starting a job that makes a model.

import { api, request, session } from "../lib/api.js";
import { counted, fill, h } from "../lib/dom.js";
import { card, complain, field, form, heading, input, link, select, submit } from "../lib/ui.js";
import { capitalised } from "../lib/words.js";
import { jobList, startJob } from "../parts/jobs.js";

const IN_THE_FORM = ["kind", "dataset", "preset", "method", "encoder", "epochs", "name"];

const sizeOf = ({ pictures, boxes }) => (boxes ? `${counted(pictures, "photo")} with ${counted(boxes, "box", "boxes")}` : counted(pictures, "picture"));
const choiceOf = (dataset) => [dataset.name, `${dataset.name}, ${sizeOf(dataset)}`];

export const datasetField = (datasets, value) => field("Dataset", select("dataset", datasets.map(choiceOf), value));

export async function trainingPage({ query, signal }) {
  const datasets = await api.all("datasets");
  const dataset = () => datasetField(datasets, query.get("dataset"));
  const improve = form(
    ({ dataset, minutes }) => startJob({ kind: "improve", dataset, minutes: Number(minutes) }),
    h("p.quiet", "Trains the candidates that there is time for, compares them with the active model on pictures that they have not seen, and recommends one. Nothing changes until you activate it."),
    h(".fields", dataset(), input("Minutes to spend", "minutes", { type: "number", min: 1, value: 30, required: true }, "A few minutes may be too few to train any.")),
    submit("Improve"),
  );

  const more = moreSettings();
  const { methods, encoders, presets } = session.current;
  const method = select("method", ["", ...methods]);
  const [encoder, epochs] = [h("input", { name: "encoder", list: "encoders" }), h("input", { name: "epochs", type: "number", min: 1 })];
  const preset = select("preset", Object.keys(presets).map((name) => [name, name || "None"]));
  const showDefaults = () => {
    const defaults = presets[preset.value];
    fill(method.options[0], `${defaults.method} (${preset.value ? "the preset's" : "default"})`);
    [encoder.placeholder, epochs.placeholder] = [defaults.encoder, defaults.epochs];
  };
  preset.onchange = showDefaults;
  showDefaults();
  const given = (fields) => Object.entries(fields).filter(([, text]) => text.trim()).map(([name, text]) => [name, name === "epochs" ? Number(text) : text]);
  const train = form(
    (fields) => startJob({ kind: "train", ...Object.fromEntries(given(fields)), ...more.values() }),
    h(
      ".fields",
      dataset(),
      field("Preset", preset),
      field("Method", method),
      field("Encoder", encoder),
      field("Epochs", epochs),
      input("Name of the model", "name", { placeholder: "Optional" }),
    ),
    h("datalist", { id: "encoders" }, encoders.map((value) => h("option", { value }))),
    more.element,
    submit("Start training"),
  );
  return [
    heading("Train"),
    datasets.every(({ pictures }) => !pictures) && h("p.notice.warn", "There is nothing to train on yet. ", link("Import store photos", "#/imports"), ", or ", link("upload a dataset", "#/datasets"), "."),
    h(".columns", card("Just improve", improve), card("Train your own way", train)),
    card("Train the detector", detectorForm(datasets, query.get("dataset"))),
    card("Runs", await jobList({ kind: ["train", "sweep", "improve", "evaluate", "train_detector"] }, "None yet. Improve is the place to start.", signal)),
  ];
}

function detectorForm(datasets, chosen) {
  const about = h("p.quiet", "The detector finds the products on a shelf photo. This trains it further, and scores it beside the active one on held-out photos. Nothing changes until you switch.");
  const boxed = datasets.filter(({ boxes }) => boxes);
  const choices = [
    boxed.length > 1 && ["", "All photos with boxes"],
    ...boxed.map(choiceOf),
    datasets.some(({ name, pictures }) => name === "catalogue" && pictures) && ["catalogue", "Shelves composed of the catalogue's pictures"],
  ].filter(Boolean);
  if (!choices.length) return [about, h("p", "It needs confirmed scans, a dataset with boxes, or pictures in the catalogue.")];
  const source = select("dataset", choices, boxed.some(({ name }) => name === chosen) ? chosen : null);
  return form(
    ({ dataset, minutes }) => startJob({ kind: "train_detector", dataset: dataset || null, minutes: Number(minutes) }),
    about,
    h(".fields", field("Learn from", source), input("Minutes to train", "minutes", { type: "number", min: 1, value: 5, required: true })),
    submit("Train the detector"),
  );
}

/** Every other setting, from the API's own description. */
function moreSettings() {
  const [fields, readers] = [h(".fields"), []];
  const element = h("details", h("summary", "All settings"), fields);

  function control(name, { description, ...schema }) {
    const { type } = schema.anyOf?.[0] ?? schema;
    const box = type === "boolean" ? select(null, [["", "Default"], ["true", "Yes"], ["false", "No"]]) : h("input");
    if (type === "integer" || type === "number") Object.assign(box, { type: "number", step: type === "number" ? "any" : 1 });
    box.dataset.field = name;
    const convert = { boolean: (text) => text === "true", integer: Number, number: Number, array: (text) => text.split(/[\s,]+/) }[type] ?? String;
    readers.push(() => (box.value.trim() ? [[name, convert(box.value.trim())]] : []));
    return field(capitalised(name.replaceAll("_", " ")), box, description);
  }

  const load = async () => {
    const { properties } = (await request("GET", "openapi.json")).components.schemas.Train;
    fill(fields, Object.entries(properties).filter(([name]) => !IN_THE_FORM.includes(name)).map((pair) => control(...pair)));
  };
  element.addEventListener("toggle", () => load().catch(complain), { once: true });
  return { element, values: () => Object.fromEntries(readers.flatMap((read) => read())) };
}
