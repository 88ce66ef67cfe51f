// @ts-check
// Calls to the server. This file lies beneath the launch's token, so addresses relative to it carry the token too.

const RETRY_MS = 1000;

/** @type {(path: string) => string} */
export const address = (path) => new URL(`api/${path}`, import.meta.url).href;

/**
 * A GET, or with a body a POST. It throws an Error whose message is fit to show.
 * @template T
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export async function call(path, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address(path), body ? post : {}).catch(() => {
    throw new Error("The dashboard does not answer. Is `sealgate dashboard` still running?");
  });
  if (!response.ok) {
    throw new Error(await response.text(), { cause: response.status });
  }
  return response.json();
}

/** @type {(thrown: unknown) => string} */
export const messageOf = (thrown) => (thrown instanceof Error ? thrown.message : String(thrown));

/**
 * Calls `onChange` on each connection and whenever `goals` or a worker's `output` change, and connects again after a loss.
 * @param {(what: string) => void} onChange
 * @param {(state: "live" | "lost" | "expired") => void} onConnection
 * @returns {void}
 */
export function watch(onChange, onConnection) {
  /** @type {EventSource | undefined} */
  let events;
  let retry = 0;
  const connect = () => {
    clearTimeout(retry);
    events?.close();
    // A browser opens six connections to one server, so hidden tabs give theirs up.
    if (document.hidden) {
      return;
    }
    const source = new EventSource(address("events"));
    source.onopen = () => onConnection("live");
    source.onmessage = (message) => onChange(message.data);
    source.onerror = () => {
      // The browser gives up by itself only when a server answers and refuses.
      onConnection(source.readyState === EventSource.CLOSED ? "expired" : "lost");
      source.close();
      retry = setTimeout(connect, RETRY_MS);
    };
    events = source;
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}
