// A site's latest values, kept current over Server-Sent Events.

import { apiUrl, getJson, withToken } from "./api.js";

/**
 * @typedef {object} Listener
 * @property {(points: Map<string, Schemas["Point"]>) => void} points Gets every point, after each change.
 * @property {(detail: string) => void} outage The points are out of date until the next call of `points`.
 */

export const STALE_AFTER = "15m";
const REOPEN_MS = 5000;

/** @param {string} site */
export const latestUrl = (site) => apiUrl(["sites", site, "latest"], { stale_after: STALE_AFTER });

/**
 * @param {string} site
 * @param {AbortSignal} signal Ends the subscription.
 * @param {Listener} listener
 */
export function followSite(site, signal, listener) {
  /** @type {Map<string, Schemas["Point"]>} */
  const points = new Map();
  /** @type {EventSource | undefined} */
  let source;

  /** @param {MessageEvent<string>} event */
  function receive(event) {
    if (event.type === "snapshot") points.clear();
    for (const point of JSON.parse(event.data).points) points.set(point.point_id, point);
    listener.points(points);
  }

  async function recover() {
    listener.outage("The connection is lost. Reconnecting…");
    if (source?.readyState !== EventSource.CLOSED) return;
    // EventSource gives up on a refusal and hides the cause, which a plain request shows.
    try {
      await getJson(latestUrl(site), signal);
      setTimeout(reopen, REOPEN_MS);
    } catch (error) {
      if (!signal.aborted) listener.outage(/** @type {Error} */ (error).message);
      setTimeout(reopen, 3 * REOPEN_MS);
    }
  }

  // A browser has six connections to a host, so a hidden tab gives its own back.
  function reopen() {
    source?.close();
    if (signal.aborted || document.hidden) return;
    source = new EventSource(withToken(apiUrl(["sites", site, "latest", "stream"], { stale_after: STALE_AFTER })));
    source.addEventListener("snapshot", receive);
    source.addEventListener("update", receive);
    source.addEventListener("unavailable", (event) => listener.outage(JSON.parse(event.data).detail));
    source.addEventListener("error", recover);
  }

  document.addEventListener("visibilitychange", reopen, { signal });
  signal.addEventListener("abort", () => source?.close());
  reopen();
}
