// A site's latest values, kept current over Server-Sent Events.

import { Failure, apiUrl, receive } from "./api.js";

/**
 * @typedef {object} Listener
 * @property {(points: Map<string, Schemas["Point"]>) => void} points Gets every point, after each change.
 * @property {(detail: string) => void} outage The points are out of date until the next call of `points`.
 */

export const STALE_AFTER = "15m";
const REOPEN_MS = 3000;

/** @param {string} site */
export const latestUrl = (site) => apiUrl(["sites", site, "latest"], { stale_after: STALE_AFTER });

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
 * @param {string} site
 * @param {AbortSignal} signal Ends the subscription.
 * @param {Listener} listener
 */
export function followSite(site, signal, listener) {
  const url = apiUrl(["sites", site, "latest", "stream"], { stale_after: STALE_AFTER });
  /** @type {Map<string, Schemas["Point"]>} */
  const points = new Map();
  let connection = new AbortController();

  /**
   * @param {string} type
   * @param {{ points: Schemas["Point"][], detail: string }} data
   */
  function take(type, data) {
    if (type === "unavailable") return listener.outage(data.detail);
    if (type === "snapshot") points.clear();
    for (const point of data.points) points.set(point.point_id, point);
    listener.points(points);
  }

  // A browser has six connections to a host, so a hidden tab gives its own back.
  async function reopen() {
    connection.abort();
    if (signal.aborted || document.hidden) return;
    const own = AbortSignal.any([signal, (connection = new AbortController()).signal]);
    const ending = await readEvents(url, own, take).catch((error) => error);
    if (own.aborted) return;
    const failure = ending instanceof Failure ? ending : new Failure("The connection is lost.", true);
    listener.outage(failure.message + (failure.mayPass ? " Trying again…" : ""));
    if (failure.mayPass) setTimeout(() => own.aborted || reopen(), REOPEN_MS);
  }

  document.addEventListener("visibilitychange", reopen, { signal });
  reopen();
}
