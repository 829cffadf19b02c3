// Pictures that look like another SKU than their own, and deciding which they show.

import { api } from "../lib/api.js";
import { counted, fill, h, percent } from "../lib/dom.js";
import { button, card, deleter, picture, toast } from "../lib/ui.js";
import { skuLink } from "./choosing.js";

const PAGE = 6;

/** Returns their card, or null if there are none. It shows a few, and the next as each is decided. */
export function suspects(found) {
  const [title, list] = [h("h2", { tabIndex: -1 }), h("div")];
  let [waiting, shown] = [found, PAGE];

  function view(suspect) {
    const { reference, cover, looks_like: other, looks_like_cover: otherCover, confidence } = suspect;
    const path = `references/${reference}`;
    const decide = (request, told) => async () => {
      await request();
      toast(told);
      waiting = waiting.filter((each) => each !== suspect);
      draw();
      title.focus({ preventScroll: true });
    };
    const figure = (image, ...caption) => h("figure", image, h("figcaption", caption));
    const enlarged = h("a", { href: `v1/${path}/thumbnail?size=1024`, target: "_blank" }, picture(reference, "The picture in doubt, which opens larger"));
    return h(
      ".change.suspect",
      h(".pictures", figure(enlarged, h("strong", "This picture")), figure(picture(cover), h("small", "is under "), skuLink(suspect)), figure(picture(otherCover), h("small", "and looks like "), skuLink(other), h("small", ` ${percent(confidence, 0)}`))),
      h(
        ".row",
        button("This is right", decide(() => api.patch(path, { confirmed: true }), `It stays under ${suspect.name}, and is not listed again.`)),
        button("Move it there", decide(() => api.patch(path, { sku: other.sku }), `Moved to ${other.name}.`)),
        deleter("Delete", "Delete this picture?", "Lookups stop using it at once. You can undo this in the history.", decide(() => api.delete(path), "Deleted.")),
      ),
    );
  }

  function draw() {
    const more = () => {
      shown += PAGE;
      draw();
    };
    fill(title, `Perhaps mislabelled: ${counted(waiting.length, "picture")}`);
    fill(list, waiting.slice(0, shown).map(view), waiting.length > shown && button("Show more", more));
  }

  draw();
  return found.length ? card(null, title, list) : null;
}
