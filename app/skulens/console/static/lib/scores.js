// Accuracy as it is shown everywhere: with the number of pictures that it rests on, and how far off it may be.

import { session } from "./api.js";
import { counted, h, percent } from "./dom.js";
import { badge } from "./ui.js";

const Z = 1.96; // for 95%

/** Returns how far below a share of `count` the truth may lie, by Wilson's interval. */
function room(share, count) {
  const spread = Z * Math.sqrt((share * (1 - share)) / count + (Z / (2 * count)) ** 2);
  return share - (share + Z ** 2 / (2 * count) - spread) / (1 + Z ** 2 / count);
}

const points = (share) => (100 * share).toFixed(share < 0.095 ? 1 : 0);

export const isEnough = (count) => count >= session.current.min_queries;
export const tooFew = (count) => `Too few pictures to tell: ${count}, and it takes ${session.current.min_queries}.`;

/** Returns a share with its margin, or a refusal if it rests on too few pictures. */
export function score(share, count) {
  if (!isEnough(count)) return h("small", "Too few to tell");
  return h("span.score", percent(share), h("small", ` ±${points(Math.max(room(share, count), room(1 - share, count)))}`));
}

/** Returns a comparison's `lead` over the active model, and whether that is more than chance. */
export function leadOf({ top1, active_top1: theirs, queries }) {
  const margin = Math.hypot(room(Math.max(top1, theirs), queries), room(1 - Math.min(top1, theirs), queries));
  return { lead: top1 - theirs, isClear: isEnough(queries) && Math.abs(top1 - theirs) > margin };
}

export const pointsOf = (lead) => `${lead < 0 ? "−" : "+"}${Math.abs(100 * lead).toFixed(1)} points`;

/** Only a lead that is clear is coloured. */
export const leadBadge = ({ lead, isClear }) => (isClear ? badge(pointsOf(lead), lead < 0 ? "bad" : "good") : [badge(pointsOf(lead)), h("small", " may be chance")]);

export const basis = (count) => `On ${counted(count, "held-out picture")}.${isEnough(count) ? " ± is how many points a figure may be off by." : ""}`;
