// A view's one stream of new readings, over Server-Sent Events.

import { Failure, apiUrl, receive } from "./api.js";

/**
 * @typedef {object} Listener
 * @property {(data: Schemas["StreamData"], isSnapshot: boolean) => void} data
 * @property {(failure: Failure) => void} [outage] What it has given is out of date until the next call of `data`.
 */

const REOPEN_MS = 3000;

/**
 * Calls `take` for each event. `EventSource` could neither send the key in a header nor notice a hung service.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {(type: string, data: any) => void} take
 */
function readEvents(url, signal, take) {
  const decoder = new TextDecoder();
  let unfinished = "";
  return receive(url, signal, (piece) => {
    const events = (unfinished + decoder.decode(piece, { stream: true })).split("\n\n");
    unfinished = events.pop() ?? "";
    for (const lines of events.map((event) => event.split("\n"))) {
      const [type, data] = ["event:", "data:"].map((name) =>
        lines.find((line) => line.startsWith(name))?.slice(name.length),
      );
      if (type && data) take(type.trim(), JSON.parse(data));
    }
  });
}

/**
 * @param {import("./state.js").Params} params What to follow.
 * @param {AbortSignal} signal Ends the subscription.
 * @param {Listener} listener
 */
export function follow(params, signal, listener) {
  const url = apiUrl(["stream"], params);
  let connection = new AbortController();

  /**
   * @param {string} type
   * @param {any} data
   */
  function take(type, data) {
    if (type === "snapshot" || type === "update") listener.data(data, type === "snapshot");
    else listener.outage?.(new Failure(data.detail, true, data));
  }

  // A browser has six connections to a host, so a hidden tab gives its own back.
  async function reopen() {
    connection.abort();
    if (signal.aborted || document.hidden) return;
    const own = AbortSignal.any([signal, (connection = new AbortController()).signal]);
    const ending = await readEvents(url, own, take).catch((error) => error);
    if (own.aborted) return;
    const failure = ending instanceof Failure ? ending : new Failure("The connection is lost.", true);
    listener.outage?.(failure);
    if (failure.mayPass) setTimeout(() => own.aborted || reopen(), REOPEN_MS);
  }

  document.addEventListener("visibilitychange", reopen, { signal });
  reopen();
}
