// Finds where a subject's data ends.

import { apiUrl, getJson } from "../api.js";
import { button } from "../dom.js";
import { reaching, zone } from "../range.js";
import * as state from "../state.js";
import { formatTime } from "../time.js";

const SEARCHED_PAST = "20y";

/**
 * The time of a subject's newest row. Only a site has an index of these; elsewhere it is a walk back through the
 * buckets, which is why it waits for a click.
 * @param {import("./series.js").Subject} subject
 * @param {AbortSignal} signal
 * @returns {Promise<string | undefined>}
 */
async function newestTime({ path, params, rows }, signal) {
  if (rows === "readings") {
    /** @type {Schemas["Snapshot"]} */
    const { points } = await getJson(apiUrl([...path, "latest"], params), signal);
    const times = points.flatMap((point) => point.ts ?? []);
    return times.sort().at(-1);
  }
  /** @type {[Schemas["Tables"], { rows: Record<string, string>[] }]} */
  const [{ tables }, page] = await Promise.all([
    getJson(apiUrl(["tables"]), signal),
    getJson(apiUrl([...path, rows], { ...params, from: `now-${SEARCHED_PAST}`, limit: "1" }), signal),
  ]);
  const table = tables.find((each) => (rows === "events" ? each.serves === "devices" : each.name === path[1]));
  return page.rows[0]?.[table?.time.name ?? "ts"];
}

/**
 * A button that moves the range to the end of a subject's data.
 * @param {import("../card.js").Card} card Where it says how that went.
 * @param {import("./series.js").Subject} subject
 * @param {AbortSignal} signal
 */
export function latestDataButton(card, subject, signal) {
  const asked = location.href;
  const isCurrent = () => location.href === asked && !signal.aborted;
  async function go() {
    card.tell("Looking for the latest data…");
    try {
      const newest = await newestTime(subject, signal);
      if (!isCurrent()) return;
      card.tell(newest ? `The latest row is at ${formatTime(Date.parse(newest), zone())}.` : "No data was found.");
      if (newest) state.set(reaching(newest));
    } catch (error) {
      if (isCurrent()) card.fail(error, go);
    }
  }
  return button("Go to the latest data", go);
}
