// Turns the state into a request for a chart, and its answer into lines.

import { apiUrl, getJson } from "../api.js";
import { chosen } from "../controls.js";
import { csvUrl } from "../csv.js";
import { STEPS, periodAt } from "../periods.js";
import { bounds, keptOrigin, rangeParams, wholePeriods, zone } from "../range.js";
import * as state from "../state.js";
import { DAY } from "../time.js";

/**
 * What to chart: a site's points, or fields of a device or a table.
 * @typedef {object} Subject
 * @property {string[]} path
 * @property {state.Params} params
 * @property {"readings" | "events" | "rows"} rows The route of its raw rows.
 * @property {boolean} [hasQuality] Whether its readings have quality codes.
 */

/**
 * @typedef {object} Line
 * @property {string} title
 * @property {string} [unit]
 * @property {number[]} ts
 * @property {(number | null)[]} value
 * @property {number[]} [ends] Where each window ends, if the values are statistics.
 * @property {boolean[]} [isPart] For each window, whether the range or the present cuts it.
 * @property {boolean} [isTotal] Whether the values add up, and so are drawn as bars.
 * @property {Schemas["Line"]} [bad] Its readings of bad quality.
 * @property {Schemas["ExpectedSeries"]} [normal]
 */

export const STATISTICS = [
  ["mean", "Mean"],
  ["time_mean", "Time-weighted mean"],
  ["min", "Minimum"],
  ["max", "Maximum"],
  ["increase", "Meter increase"],
  ["rate", "Meter rate"],
  ["sum", "Sum"],
  ["count", "Count"],
];
export const CHARTED = [
  ["", "Readings"],
  ...STATISTICS,
  ["expected_mean", "Expected mean"],
  ["expected_increase", "Expected meter increase"],
];
export const WINDOWS = [["", "Auto"], ...[...STEPS.keys()].map((name) => [name])];
const TOTALS = ["increase", "sum", "count"];
/** Bad readings can only be found in raw rows, so a longer chart does not look for them. */
export const MARKED_DAYS = 31;
const WINDOW_PIXELS = 5;

export const statistic = () => chosen("stat", CHARTED);
export const isExpected = () => statistic().startsWith("expected_");

/** @param {string} agg */
export const statisticName = (agg) => CHARTED.find(([name]) => name === agg)?.[1] ?? agg;

/** @param {{ name: string, title?: string }} series */
export const titleOf = ({ name, title }) => title ?? name;

/**
 * @param {string} agg
 * @param {string} [unit] That of the readings.
 */
function unitOf(agg, unit) {
  if (agg === "count") return "readings";
  return agg === "rate" && unit ? (/Wh$/.test(unit) ? unit.slice(0, -1) : `${unit}/h`) : unit;
}

/** @param {Subject} subject */
const marksBadReadings = ({ hasQuality }) => hasQuality && bounds().to - bounds().from <= MARKED_DAYS * DAY;

/**
 * @param {Subject} subject
 * @param {number} width Of the plot, in pixels.
 * @returns {Omit<import("../card.js").Query, "draw">}
 */
export function seriesRequest(subject, width) {
  const { path, params, rows } = subject;
  const inRange = { ...params, ...rangeParams() };
  if (isExpected()) {
    const agg = statistic().replace("expected_", "");
    const from = keptOrigin() ?? inRange.from;
    return { url: apiUrl([...path, "expected"], { ...inRange, from, agg, driver: state.getAll("driver") }) };
  }
  if (!statistic()) {
    const trend = (/** @type {state.Params} */ more) =>
      apiUrl([...path, "trend"], { ...inRange, width: `${width}`, ...more });
    // The marks are an addition, so the chart does without them if they cannot be had.
    const bad = (/** @type {AbortSignal} */ signal) =>
      getJson(trend({ except_quality: "0" }), signal).catch(() => null);
    return {
      url: trend({ edges: "true" }),
      csv: csvUrl([...path, rows], { ...inRange, order: "asc" }),
      extra: marksBadReadings(subject) ? bad : undefined,
    };
  }
  const { from, to } = bounds();
  const [fitting] = [...STEPS].find(([, length]) => (to - from) / length <= width / WINDOW_PIXELS) ?? ["1y"];
  const step = chosen("step", WINDOWS) || fitting;
  const windows = { ...params, ...wholePeriods(step), agg: statistic(), step };
  return { url: apiUrl([...path, "aggregates"], windows), csv: csvUrl([...path, "aggregates"], windows) };
}

/**
 * Where each window ends, and whether it lacks a part of its period.
 * @param {{ from: string, to: string, ts?: number[] }} answer
 * @param {string} step
 */
function windowsOf({ from, to, ts = [] }, step) {
  const ends = ts.map((start, index) => ts[index + 1] ?? periodAt(start, step, zone()).to);
  const [first, last] = [Date.parse(from), Math.min(Date.parse(to), Date.now())];
  return { ts, ends, isPart: ts.map((start, index) => start < first || (start < last && ends[index] > last)) };
}

/**
 * @param {Schemas["Aggregates"]} answer
 * @param {string} agg
 * @returns {Line[]}
 */
export function statisticLines(answer, agg) {
  const windows = windowsOf(answer, answer.step);
  return answer.series.map((series) => ({
    ...windows,
    title: titleOf(series),
    unit: unitOf(agg, series.unit),
    value: series[/** @type {"mean"} */ (agg)] ?? [],
    isTotal: TOTALS.includes(agg),
  }));
}

/**
 * @param {Schemas["Trend"] | Schemas["Aggregates"] | Schemas["Expected"]} answer
 * @param {Schemas["Trend"] | null} [bad]
 * @returns {Line[]}
 */
export function linesOf(answer, bad) {
  if ("step" in answer) return statisticLines(answer, statistic());
  if ("step_ms" in answer) {
    return answer.series.map((line, index) => ({ ...line, title: titleOf(line), bad: bad?.series[index] }));
  }
  const { ts, ends } = windowsOf(answer, "1h");
  return answer.series.map((normal) => ({
    ts,
    ends,
    title: titleOf(normal),
    unit: normal.unit,
    value: normal.actual,
    normal,
  }));
}
