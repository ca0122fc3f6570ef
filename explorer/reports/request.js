// Turns the state into a report's request.

import { STATISTICS } from "../lib/chart/series.js";
import { chosen } from "../lib/controls.js";
import { labelParams } from "../lib/labels.js";
import { rangeParams, wholePeriods } from "../lib/range.js";
import * as state from "../lib/state.js";

export const REPORTS = [
  ["periods", "By period"],
  ["ranking", "Ranking"],
  ["day", "Average day"],
  ["week", "Heat map of the week"],
];
export const PERIODS = [
  ["1d", "Day"],
  ["1w", "Week"],
  ["1mo", "Month"],
  ["1y", "Year"],
];
export const HOURS = [
  ["", "All hours"],
  ["during", "Working hours"],
  ["except", "Outside working hours"],
];
export const ORDERS = [
  ["top", "Highest first"],
  ["bottom", "Lowest first"],
];
export const USUAL_WORKING_HOURS = "mon-fri 08:00-18:00";
/** The group of every chosen point. No label can have this name. */
export const ALL = "*";
const RANKED = "20";

export const report = () => chosen("report", REPORTS);
const isFolded = () => ["day", "week"].includes(report());

/**
 * Meters are read for their use, unless the state says otherwise.
 * @param {boolean} areMeters
 */
export function reportStatistic(areMeters) {
  const agg = chosen("stat", [[areMeters ? "increase" : "mean"], ...STATISTICS]);
  // A total over all the days would be no average day, and a rate is the same use by the hour.
  return isFolded() && agg === "increase" ? "rate" : agg;
}

/** @param {string} agg */
function groupParams(agg) {
  const group = state.get("group");
  if (!group) return {};
  const combine = { mean: "mean", time_mean: "mean", min: "min", max: "max" }[agg] ?? "sum";
  return { combine, by: group === ALL ? null : group };
}

export const pointParams = () => ({ match: state.get("match") ?? "*", ...labelParams() });

/**
 * @param {string} agg
 * @returns {state.Params}
 */
export function reportParams(agg) {
  const [hours, step] = [chosen("hours", HOURS), chosen("step", PERIODS)];
  const shape = {
    periods: { ...wholePeriods(step), step },
    ranking: { ...rangeParams(), step: "all", [chosen("order", ORDERS)]: RANKED },
  }[report()] ?? { ...rangeParams(), step: "1h", fold: report() };
  const times = hours ? { [hours]: state.get("working") ?? USUAL_WORKING_HOURS } : {};
  return { ...pointParams(), ...shape, agg, ...times, ...groupParams(agg) };
}
