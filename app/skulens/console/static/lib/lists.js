// Lists that come from the service: a page at a time, kept current, or searched.

import { api } from "./api.js";
import { fill, h } from "./dom.js";
import { currentPlace, noteFocus, restoreFocus } from "./place.js";
import { mayPass, pause } from "./retry.js";
import { button, complain } from "./ui.js";

const MAX_PAGE = 1000;

/** Calls `refresh` again and again until `signal` aborts, but not in a hidden tab. An outage is waited out. */
export async function keepRefreshing(signal, secondsOf, refresh) {
  for (await pause(secondsOf(), signal); !signal.aborted; await pause(secondsOf(), signal)) {
    try {
      if (!document.hidden) await refresh();
    } catch (error) {
      if (!mayPass(error)) return complain(error);
    }
  }
}

/**
 * Resolves to a list that grows by a page at a press, and has the same length after Back. `show` is given all the items so far.
 * With `signal`, it keeps itself current until that aborts, and more often while any item `isChanging`.
 */
export async function paged(path, { limit = 48, ...query }, show, { signal, isChanging = () => false } = {}) {
  const [body, { shown }, key] = [h(".stack"), currentPlace(), JSON.stringify([path, query])];
  let [items, next] = [[], null];

  /** Resolves to `count` more items after `earlier`, or to all that there are. */
  async function fetchMore(earlier, from, count) {
    const found = { items: [...earlier], next: from };
    do {
      const page = await api.get(path, { ...query, cursor: found.next, limit: Math.min(earlier.length + count - found.items.length, MAX_PAGE) });
      Object.assign(found, { items: [...found.items, ...page.items], next: page.next });
    } while (found.next && found.items.length < earlier.length + count);
    return found;
  }

  function draw(found) {
    ({ items, next } = found);
    shown.set(key, items.length);
    const focus = noteFocus(body);
    fill(body, show(items), next && h(".row", button("Show more", async () => draw(await fetchMore(items, next, limit)))));
    restoreFocus(body, focus);
  }

  const fetchAll = () => fetchMore([], null, Math.max(shown.get(key) ?? 0, limit));
  async function refresh() {
    const [before, found] = [items, await fetchAll()];
    if (before === items && JSON.stringify(found) !== JSON.stringify({ items, next })) draw(found);
  }

  draw(await fetchAll());
  if (signal) keepRefreshing(signal, () => (items.some(isChanging) ? 1 : 4), refresh);
  return body;
}

/** Calls `show` with what `search` finds for the text in `box`. A late answer never replaces a newer one. */
export function searching(box, search, show) {
  let timer;
  const run = async () => {
    const text = box.value;
    const found = await search(text);
    if (text === box.value) show(found, text);
  };
  box.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => run().catch(complain), 150);
  };
  return run();
}
