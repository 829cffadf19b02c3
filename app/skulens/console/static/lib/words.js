// The service's sentences in the shop's words: pictures for references, names for ids, and no routes.

const modelNames = new Map();

export function learnModelNames(models) {
  for (const { id, name } of models) modelNames.set(id, name);
}

/** A built-in model's id is its name. */
export const modelName = (id, unknown = "a model") => modelNames.get(id) ?? (/^model_\d/.test(id) ? unknown : id);

const QUOTED = /(?<!\w)(['"]).*?\1(?!\w)/; // a user's own text, which stays as it is
const REWRITES = [
  [/ (?:GET|POST) \/v1\/\S+ [^.]*\./, () => ""],
  [/ \(ref_\d+\)| in chg_\d+/, () => ""],
  [/\bmodel_\d+[a-z]?\b/, (id) => modelName(id)],
  [/\b(?:chg|job|crop|scan)_\d+\b/, (id, isFirst) => `${isFirst ? "This" : "another"} ${id.split("_")[0].replace("chg", "change")}`],
  [/\breferences?\b(?![./\w]\w)/, (word) => word.replace("reference", "picture")],
];
const PARTS = new RegExp([QUOTED, ...REWRITES.map(([pattern]) => pattern)].map(({ source }) => source).join("|"), "g");

export const plain = (text) => text.replace(PARTS, (part, quote, at) => (quote ? part : REWRITES.find(([pattern]) => pattern.test(part))[1](part, at === 0)));

/** Returns a message in which each field of the API goes by its label in a form. */
export function withLabels(text, form) {
  const labels = new Map();
  for (const control of form.querySelectorAll("label > [name], label > [data-field]")) {
    labels.set(control.dataset.field ?? control.name, control.parentElement.querySelector("span")?.textContent);
  }
  const field = /(?<=^|\. )([a-z_]+)(?:\.\S+)?(?=: )|\b([a-z]+(?:_[a-z]+)+)\b/g;
  return text.replace(field, (part, leading, inner) => labels.get(leading ?? inner) ?? (leading ? capitalised(leading.replaceAll("_", " ")) : part));
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
