// Turns the state into the request for a chart.

import { apiUrl, getJson } from "../api.js";
import { boundsOf, keptOrigin, rangeParams, windowParams } from "../range.js";
import * as state from "../state.js";
import { DAY } from "../time.js";

/**
 * What to chart: a site's points, or fields of a device or a table.
 * @typedef {object} Subject
 * @property {string[]} path
 * @property {state.Params} params
 * @property {"readings" | "events" | "rows"} rows The route of its raw rows.
 * @property {boolean} [hasQuality] Whether its readings have quality codes.
 * @property {string[]} [meters] Those of its points that are meters.
 * @property {Map<string, string>} [units] By line, for what the catalog does not describe.
 * @property {Map<string, string>} [names] Of the vehicles, by id.
 */

export const WINDOWS = [
  ["", "Auto"],
  ...["1m", "5m", "15m", "1h", "6h", "1d", "1w", "1mo", "1y"].map((step) => [step]),
];
/** Flagged readings can only be found in raw rows, so a longer chart does not look for them. */
export const MARKED_DAYS = 31;
const WINDOW_PIXELS = 8;

export const statistic = () => state.get("stat") ?? "";
export const isExpected = () => statistic().startsWith("expected_");

/**
 * The marks are an addition, so the chart does without those that cannot be had.
 * @param {Subject} subject
 * @param {Schemas["Trend"]} trend
 * @param {string} width
 * @param {AbortSignal} signal
 * @returns {Promise<import("./lines.js").Doubts>}
 */
async function doubtsAbout({ path, params, hasQuality, meters = [] }, trend, width, signal) {
  const [range, { from, to }] = [{ from: trend.from, to: trend.to }, boundsOf(trend)];
  const ask = (/** @type {string} */ route, /** @type {state.Params} */ more) =>
    getJson(apiUrl([...path, route], { ...params, ...range, ...more }), signal).catch(() => null);
  /** @type {[Schemas["Trend"] | null | undefined, Schemas["Aggregates"] | null | undefined]} */
  const [flagged, judged] = await Promise.all([
    hasQuality && to - from <= MARKED_DAYS * DAY ? ask("trend", { width, bad_quality: "true" }) : undefined,
    meters.length ? ask("aggregates", { point: meters, step: "all", agg: "rejected" }) : undefined,
  ]);
  return { flagged, rejected: judged?.notes?.find(({ code }) => code === "rejected")?.spans };
}

/**
 * @param {Subject} subject
 * @param {number} width Of the plot, in pixels.
 * @returns {Omit<import("../card.js").Query, "draw">}
 */
export function chartRequest(subject, width) {
  const { path, params, rows, names } = subject;
  const inRange = { ...params, ...rangeParams() };
  const ofRoute = (/** @type {string} */ route, /** @type {state.Params} */ asked) => ({
    url: apiUrl([...path, route], asked),
    file: { path: [...path, route], params: asked, names },
  });
  if (isExpected()) {
    const agg = statistic().replace("expected_", "");
    return ofRoute("expected", { ...inRange, from: keptOrigin() ?? inRange.from, agg, driver: state.getAll("driver") });
  }
  if (statistic()) {
    const step = state.get("step");
    const windows = step ? { step } : { width: `${Math.round(width / WINDOW_PIXELS)}` };
    return ofRoute("aggregates", { ...params, ...windowParams(), agg: statistic(), ...windows });
  }
  return {
    url: apiUrl([...path, "trend"], { ...inRange, width: `${width}`, edges: "true" }),
    file: { path: [...path, rows], params: { ...inRange, order: "asc" }, isRaw: true, names },
    extra: (trend, signal) => doubtsAbout(subject, trend, `${width}`, signal),
  };
}
