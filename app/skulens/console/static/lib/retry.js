// Trying again after a failure that may pass.

/** Whether the same request may succeed later: the connection failed, the session changed, or the service was busy. */
export const mayPass = ({ status, code }) => !status || status >= 500 || [401, 408, 429].includes(status) || code === "csrf_failed";

/** Returns a new Idempotency-Key. `crypto.randomUUID` would need HTTPS. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Resolves after some seconds, or as soon as the browser is online again or `signal` aborts. */
export function pause(seconds, signal) {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const over = new AbortController();
    const end = () => resolve(over.abort());
    setTimeout(end, 1000 * seconds);
    addEventListener("online", end, { signal: over.signal });
    signal?.addEventListener("abort", end, { signal: over.signal });
  });
}

/** Waits before the next try, for longer with each failure so far. */
export const backOff = (failures, signal) => pause(Math.min(2 ** failures, 30), signal);
