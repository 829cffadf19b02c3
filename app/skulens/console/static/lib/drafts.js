// Work that the service does not have yet. It is kept in the browser, so that it outlives a page, a reload and a session.
// Where a browser refuses to store it, it lasts as long as the tab.

const drafts = new Map();

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function open() {
  const opening = indexedDB.open("skulens");
  opening.onupgradeneeded = () => opening.result.createObjectStore("drafts");
  const database = await settled(opening);
  const store = database.transaction("drafts").objectStore("drafts");
  const [names, values] = await Promise.all([store.getAllKeys(), store.getAll()].map(settled));
  for (const [i, name] of names.entries()) drafts.set(name, values[i]);
  return database;
}

const database = await open().catch(() => null);

function write(change) {
  try {
    const transaction = database.transaction("drafts", "readwrite");
    change(transaction.objectStore("drafts"));
    transaction.commit();
  } catch {
    // The copy in memory still serves.
  }
}

export const draft = (name) => drafts.get(name);

/** Returns the drafts whose names start so, in the order of their names. */
export const draftsUnder = (prefix) => [...drafts.keys()].filter((name) => name.startsWith(prefix)).sort().map(draft);

export function keepDraft(name, value) {
  drafts.set(name, value);
  write((store) => store.put(value, name));
}

export function dropDraft(name) {
  drafts.delete(name);
  write((store) => store.delete(name));
}

export function dropAllDrafts() {
  drafts.clear();
  write((store) => store.clear());
}

/** Returns a copy of a chosen file, which can still be read once a camera or a gallery has removed the original. */
export const copyOf = async (file) => new File([await file.arrayBuffer()], file.name, { type: file.type });
