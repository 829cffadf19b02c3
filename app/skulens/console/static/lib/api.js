// The API, with the session's cookie and token. Paths are relative, so a proxy may serve us below a prefix.

import { plain } from "./words.js";

const ROLES = ["lookup", "field", "operator", "admin"];

export const session = { current: null, onEnd() {} };
export const may = (role) => ROLES.indexOf(session.current?.role) >= ROLES.indexOf(role);

/**
 * Rejects with an error whose message is for the user. `progress` is told the share that has been sent.
 * With `patience`, it gives up after that many seconds in which nothing was sent or received.
 */
export function request(method, path, body, { headers = {}, progress, patience } = {}) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest(); // fetch cannot follow an upload
    call.open(method, path);
    const json = body && !(body instanceof FormData);
    if (json) call.setRequestHeader("Content-Type", "application/json");
    if (session.current) call.setRequestHeader("X-CSRF-Token", session.current.csrf_token);
    for (const [name, value] of Object.entries(headers)) call.setRequestHeader(name, value);
    if (progress) call.upload.onprogress = (event) => progress(event.loaded / event.total);
    if (patience) abortWhenSilent(call, patience);
    call.onabort = () => reject(new Error("The service did not answer in time."));
    call.onerror = () => reject(new Error(`The service cannot be reached${body && !json ? ", or a file has changed since you chose it" : ""}.`));
    call.onload = () => {
      const isJson = call.responseText && call.getResponseHeader("Content-Type")?.includes("json");
      const answer = isJson ? JSON.parse(call.responseText) : call.responseText;
      if (call.status < 400) return resolve(answer);
      if (call.status === 401 && session.current) session.onEnd();
      const error = new Error(answer.detail ? plain(answer.detail) : `The service answered with status ${call.status}.`);
      reject(Object.assign(error, { status: call.status, code: answer.code, problem: answer }));
    };
    call.send(json ? JSON.stringify(body) : body);
  });
}

function abortWhenSilent(call, seconds) {
  let timer;
  const restart = () => {
    clearTimeout(timer);
    timer = setTimeout(() => call.abort(), 1000 * seconds);
  };
  call.onloadstart = call.onprogress = restart;
  call.upload.addEventListener("progress", restart);
  call.onloadend = () => clearTimeout(timer);
}

/** As pairs: a list is repeated, and an empty value is left out. */
function pairs(fields) {
  const all = Object.entries(fields).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return all.filter(([, value]) => value || value === 0);
}

export const api = {
  get: (path, query = {}) => request("GET", `v1/${path}?${new URLSearchParams(pairs(query))}`),
  post: (path, body) => request("POST", `v1/${path}`, body),
  put: (path, body, options) => request("PUT", `v1/${path}`, body, options),
  patch: (path, body, options) => request("PATCH", `v1/${path}`, body, options),
  delete: (path) => request("DELETE", `v1/${path}`),

  upload(path, fields, options) {
    const form = new FormData();
    for (const [name, value] of pairs(fields)) form.append(name, value);
    return request("POST", `v1/${path}`, form, options);
  },

  /** Every item of a list. */
  async all(path, query = {}) {
    const items = [];
    let cursor = null;
    do {
      const page = await api.get(path, { ...query, limit: 1000, cursor });
      items.push(...page.items);
      cursor = page.next;
    } while (cursor);
    return items;
  },
};
