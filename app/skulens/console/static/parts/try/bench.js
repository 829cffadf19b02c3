// The picture and boxes that are being tried, and their lookups. They outlive the page, a reload and the session.

import { api } from "../../lib/api.js";
import { copyOf, draft, dropDraft, keepDraft } from "../../lib/drafts.js";
import { backOff, mayPass, newKey } from "../../lib/retry.js";

const AT_ONCE = 50; // boxes in one lookup

/**
 * An item is `{id, box, told, result}`: its box if it has one, a person's answer, and the service's.
 * `whole` is the item of the whole picture, and `boxes` are those of the shelf mode. Answers are asked for anew each time.
 */
export class Bench {
  #asking = false;
  #waking = new AbortController();
  #rounds = new WeakMap(); // for each item, how often its answer has been withdrawn

  constructor(signal, onChange) {
    const { shelf = false, assortment = "", whole = {}, boxes = [] } = structuredClone(draft("try") ?? {});
    Object.assign(this, { signal, onChange, shelf, assortment, whole, boxes, file: draft("try-picture") });
  }

  get items() {
    if (!this.file) return [];
    return this.shelf ? this.boxes : [this.whole];
  }

  /** Starts again with another picture, or with none. */
  async open(file) {
    Object.assign(this, { file: file && (await copyOf(file)), whole: {}, boxes: [] });
    if (file) keepDraft("try-picture", this.file);
    else dropDraft("try-picture");
  }

  add(box) {
    const id = newKey();
    this.boxes.push({ id, box });
    return id;
  }

  /** Withdraws these items' answers, and any that is on its way. */
  forget(items) {
    for (const item of items) {
      item.result = null;
      this.#rounds.set(item, (this.#rounds.get(item) ?? 0) + 1);
    }
  }

  /** Stores the state after a change, shows it, and asks for the answers that are lacking. */
  update() {
    const kept = ({ id, box, told }) => ({ id, box, told });
    keepDraft("try", { shelf: this.shelf, assortment: this.assortment, whole: kept(this.whole), boxes: this.boxes.map(kept) });
    this.onChange();
    this.#waking.abort();
    if (!this.#asking) this.#ask();
  }

  /** Boxes that are drawn during a lookup share the next one. A failure that may pass is tried again. */
  async #ask() {
    this.#asking = true;
    const waiting = () => this.items.filter(({ result }) => !result || result.mayPass).slice(0, AT_ONCE);
    for (let failures = 0; waiting().length && !this.signal.aborted; ) {
      this.#waking = new AbortController();
      const asked = waiting().map((item) => [item, this.#rounds.get(item)]);
      const results = await this.#lookUp(asked.map(([item]) => item));
      for (const [i, [item, round]] of asked.entries()) {
        if (round === this.#rounds.get(item)) item.result = results[i];
      }
      this.onChange();
      failures = results[0].mayPass ? failures + 1 : 0;
      if (failures) await backOff(failures, this.#waking.signal);
    }
    this.#asking = false;
  }

  async #lookUp(items) {
    const boxes = this.shelf && JSON.stringify(items.map(({ box }) => box));
    try {
      return (await api.upload("lookup", { images: this.file, boxes, assortment: this.assortment }, { patience: 120 })).results;
    } catch (error) {
      const detail = error.status ? error.message : "The service cannot be reached.";
      return items.map(() => ({ status: "error", matches: [], error: { detail }, mayPass: mayPass(error) }));
    }
  }
}
