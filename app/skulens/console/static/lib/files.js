// Choosing, dropping and pasting files.

import { h } from "./dom.js";
import { complain } from "./ui.js";

/** `take` is given a list of `{path, file}`. With `signal`, pasting works too, until that aborts. */
export function dropZone({ text, choose, accept, multiple, folder, camera, signal }, take) {
  const hand = (found) => Promise.resolve(found).then((files) => files.length && take(files)).catch(complain);
  const listed = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  const chooser = (label, options) => {
    const input = h("input", { type: "file", hidden: true, ...options });
    input.onchange = () => {
      hand(listed(input.files));
      input.value = "";
    };
    return [h("button", { type: "button", onclick: () => input.click() }, label), input];
  };
  const touch = matchMedia("(pointer: coarse)").matches;
  const buttons = h(
    ".row",
    camera && touch && chooser("Take a photo", { accept: "image/*", capture: "environment" }),
    chooser(choose, { accept, multiple }),
    folder && !touch && chooser("Choose a folder", { webkitdirectory: true }),
  );
  const zone = h(".drop.stack", h("p.quiet", text), buttons);
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = ({ dataTransfer: { items, files } }) => {
    zone.classList.remove("over");
    const entries = folder ? [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean) : [];
    hand(entries.length ? below(entries) : listed(files));
  };
  const isTyping = ({ target }) => target.matches?.("input, textarea") || document.querySelector("dialog[open]");
  if (signal) addEventListener("paste", (event) => isTyping(event) || hand(listed(event.clipboardData.files)), { signal });
  return zone;
}

async function below(entries) {
  const found = [];
  for (const entry of entries) {
    if (entry.isFile) {
      found.push({ path: entry.fullPath.slice(1), file: await new Promise((...settle) => entry.file(...settle)) });
      continue;
    }
    const reader = entry.createReader();
    for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
      for (const each of await below(some)) found.push(each);
    }
  }
  return found;
}
