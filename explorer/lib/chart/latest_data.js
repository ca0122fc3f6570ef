// Finds where a subject's data ends.

import { apiUrl, getJson } from "../api.js";
import { button } from "../dom.js";
import { reaching, zone } from "../range.js";
import * as state from "../state.js";
import { formatTime } from "../time.js";

/** @typedef {Pick<import("./request.js").Subject, "path" | "params" | "rows">} Subject */

/**
 * The time of a subject's newest row. For the path `["devices"]`, it is that of the whole fleet.
 * @param {Subject} subject
 * @param {AbortSignal} signal
 * @returns {Promise<string | undefined>}
 */
export async function newestTime({ path, params, rows }, signal) {
  const newest = (/** @type {unknown[]} */ times) =>
    times
      .flatMap((time) => (time ? String(time) : []))
      .sort()
      .at(-1);
  if (rows === "readings") {
    /** @type {Schemas["Snapshot"]} */
    const { points } = await getJson(apiUrl([...path, "latest"], params), signal);
    return newest(points.map((point) => point.ts));
  }
  /** @type {Schemas["Tables"]} */
  const { tables } = await getJson(apiUrl(["tables"]), signal);
  const table = tables.find((each) => (rows === "events" ? each.serves === "devices" : each.name === path[1]));
  if (!table) return undefined;
  const keys = rows === "events" ? { [`key.${table.keys[0].name}`]: path[1] } : params;
  /** @type {Schemas["LatestRows"]} */
  const latest = await getJson(apiUrl(["tables", table.name, "latest"], keys), signal);
  return newest(latest.rows.map((row) => row[table.time.name]));
}

/**
 * A button that moves the range to the end of a subject's data.
 * @param {import("../card.js").Card} card Where it says how that went.
 * @param {Subject} subject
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
