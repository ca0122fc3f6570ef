// Turns the state into a report's request.

import { chosen } from "../lib/controls.js";
import { labelParams } from "../lib/labels.js";
import { isFollowing, windowParams } from "../lib/range.js";
import * as state from "../lib/state.js";

export const REPORTS = [
  ["periods", "By period"],
  ["ranking", "Ranking"],
  ["day", "Average day"],
  ["week", "Weekly heat map"],
];
export const PERIODS = [
  ["1d", "Day"],
  ["1w", "Week"],
  ["1mo", "Month"],
  ["1y", "Year"],
];
export const FIRST_DAYS = Array.from({ length: 31 }, (_, before) => [
  before ? `${before + 1}` : "",
  `Day ${before + 1}`,
]);
export const HOURS = [
  ["", "All hours"],
  ["during", "Working hours"],
  ["except", "Outside working hours"],
];
export const ORDERS = [
  ["top", "Highest first"],
  ["bottom", "Lowest first"],
];
export const SUBMETERS = [
  ["", "Included"],
  ["out", "Left out"],
];
export const USUAL_WORKING_HOURS = "mon-fri 08:00-18:00";
/** The group of every chosen point. No label can have this name. */
export const ALL = "*";
const RANKED = "20";

export const report = () => chosen("report", REPORTS);
export const isFolded = () => ["day", "week"].includes(report());
export const period = () => state.get("step") || PERIODS[0][0];
export const isMonthly = () => report() === "periods" && period() === "1mo";
export const statistic = () => state.get("stat") || "auto";

/** The hours that count, in words. */
export function hoursName() {
  const [hours, times] = [chosen("hours", HOURS), state.get("working") ?? USUAL_WORKING_HOURS];
  return hours && `${hours === "during" ? "during" : "outside"} ${times}`;
}

export function pointParams() {
  const [point, match] = [state.getAll("point"), state.get("match")];
  const mains = chosen("submeters", SUBMETERS) ? { "label.submeter_of": "" } : {};
  return { point, match: match ?? (point.length ? null : "*"), ...labelParams(), ...mains };
}

/** @returns {state.Params} */
function shapeParams() {
  const agg = statistic();
  if (report() === "periods") return { step: period(), anchor: isMonthly() ? state.get("anchor") : null, agg };
  if (report() === "ranking") return { step: "all", agg, [chosen("order", ORDERS)]: RANKED };
  // Each slot has the mean of its hours, and the hour that is not over would pull that down.
  return { step: "1h", of: `${agg}:1h`, agg: "mean", fold: report(), ...(isFollowing() && { to: "now/h" }) };
}

/** @returns {state.Params & { agg: string, compare: string | null }} */
export function reportParams() {
  const [hours, group] = [chosen("hours", HOURS), state.get("group")];
  const times = hours ? { [hours]: state.get("working") ?? USUAL_WORKING_HOURS } : {};
  const groups = group ? { combine: "auto", by: group === ALL ? null : group } : {};
  const terms = { unit: state.get("unit"), per: state.get("per"), compare: state.get("compare") };
  return /** @type {any} */ ({ ...pointParams(), ...windowParams(), ...shapeParams(), ...times, ...groups, ...terms });
}
