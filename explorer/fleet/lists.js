// The fleet's lists: what each asks for, and its columns.

import { hours, km, percent, timeButton, vehicleButton } from "../lib/cells.js";
import { chosen } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { byName, counted, formatDuration, formatNumber } from "../lib/format.js";
import { labelParams } from "../lib/labels.js";
import { periodAt } from "../lib/periods.js";
import { bounds, isFollowing, isZoomed, rangeParams, zone } from "../lib/range.js";
import { DAY, clockOf } from "../lib/time.js";

/** @typedef {import("../lib/list_card.js").Listing<any>} Listing */
/** @typedef {{ start: string, end: string, clipped?: boolean }} Span */

/** Each measure, its name, and how its values are shown. */
const MEASURES = /** @type {const} */ ([
  ["distance", "Distance (km)", km],
  ["idle_share", "Idling (% of engine time)", percent],
  ["fuel_per_100km", "Fuel (% of a tank per 100 km)", undefined],
  ["dwell", "Time in zones (h)", hours],
  ["anomalies", "Rule breaches", undefined],
]);
export const RANKED_BY = MEASURES.map(([name, text]) => [name, text]);
export const SUMMED_BY = [
  ["all", "Whole range"],
  ["1d", "Day"],
  ["1w", "Week"],
  ["1mo", "Month"],
];

/** @type {import("../lib/table.js").Column<Span>} */
const START = ["Start", ({ start, end }) => timeButton(start, end)];
/** @type {import("../lib/table.js").Column<Span>} The range may have cut a span, so that it is at least this long. */
const LASTED = [
  "Lasted",
  ({ start, end, clipped }) => (clipped ? "≥ " : "") + formatDuration(Date.parse(end) - Date.parse(start)),
];
/** @type {import("../lib/table.js").Column<Schemas["VehicleId"]>} */
const VEHICLE = ["Vehicle", vehicleButton, true];

const dateOf = (/** @type {number} */ clock) => new Date(clock).toISOString().slice(0, 10);

/**
 * The range as whole days. The API reads a bare date in the fleet's own zone, in which its days are cut.
 * @param {string} step A preset starts with a whole period of this.
 */
function wholeDays(step = "1d") {
  const [first, last] = [bounds().from, bounds().to - 1].map((instant) => clockOf(instant, zone()));
  const from = periodAt(first, isZoomed() ? "1d" : step, "UTC").from;
  return { from: dateOf(from), to: isFollowing() ? null : dateOf(last + DAY) };
}

/**
 * @param {string} device
 * @returns {import("../lib/list_card.js").Listing<Schemas["PlacedTrip"]>}
 */
export const trips = (device) => ({
  path: ["devices", device, "trips"],
  params: rangeParams(),
  rows: (answer) => answer.trips.toReversed(),
  columns: [
    START,
    LASTED,
    ["km", ({ distance_m, clipped }) => (clipped ? "≥ " : "") + formatNumber(km(distance_m))],
    ["Top speed", (trip) => trip.max_speed],
    ["From", (trip) => trip.start_zone ?? "–"],
    ["To", (trip) => trip.end_zone ?? "–"],
  ],
  subtitle: (/** @type {Schemas["Trips"]} */ { trips }) =>
    trips.length
      ? `${counted(trips.length, "trip")}, ${formatNumber(km(trips.reduce((sum, trip) => sum + trip.distance_m, 0)))} km`
      : "",
  ifEmpty: "Its fixes in this range show no trip.",
});

/**
 * @param {string} device
 * @returns {import("../lib/list_card.js").Listing<Schemas["Anomaly"]>}
 */
export const breaches = (device) => ({
  path: ["devices", device, "anomalies"],
  params: rangeParams(),
  rows: (answer) => answer.anomalies.toReversed(),
  columns: [START, ["Rule", ({ rule }) => rule, true], LASTED, ["Peak", ({ peak }) => peak]],
  ifEmpty: "Its events in this range break no rule.",
});

/**
 * @param {string} [device] Without one, those of the whole fleet.
 * @returns {Listing}
 */
export const visits = (device) => ({
  path: device ? ["devices", device, "visits"] : ["fleet", "visits"],
  params: device ? rangeParams() : { ...labelParams(), ...rangeParams() },
  rows: (answer) => answer.visits.toReversed(),
  columns: [START, ...(device ? [] : [VEHICLE]), ["Zone", ({ zone }) => zone, true], LASTED],
  ifEmpty: "No fix in this range lies in a zone.",
});

/** @returns {import("../lib/list_card.js").Listing<Schemas["OfVehicle_Day"]>} */
export function summary() {
  const step = chosen("per", SUMMED_BY);
  const days = wholeDays(step === "all" ? "1d" : step);
  /** @param {Schemas["Day"]} row */
  function periodName({ day }) {
    const end = dateOf(periodAt(Date.parse(day), step, "UTC").to);
    const isPart = day < days.from || end > (days.to ?? dateOf(clockOf(Date.now(), zone())));
    return isPart ? `${day} (part)` : day;
  }
  /** @type {import("../lib/table.js").Column<Schemas["Day"]>[]} */
  const period = step === "all" ? [] : [["Period from", periodName]];
  /** @param {(row: Schemas["Day"]) => number | null | undefined} figure A vehicle without events has no figures. */
  const ifSeen = (figure) => (/** @type {Schemas["Day"]} */ row) => (row.events ? figure(row) : null);
  return {
    path: ["fleet", "summary"],
    params: { ...labelParams(), ...days, step },
    rows: (/** @type {Schemas["FleetSummary"]} */ { rows }) =>
      rows.toSorted((a, b) => byName(a.name ?? a.device_id, b.name ?? b.device_id)),
    columns: [
      VEHICLE,
      ...period,
      ["km", ifSeen((row) => km(row.distance_m))],
      ["Trips", ifSeen((row) => row.trips)],
      ["Moving (h)", ifSeen((row) => hours(row.moving_s))],
      ["Idling (h)", ifSeen((row) => hours(row.idle_s))],
      ["Fuel (% of a tank)", ifSeen((row) => row.fuel_used_pct)],
      ["Top speed", ifSeen((row) => row.max_speed)],
      ["Rule breaches", ifSeen((row) => row.anomalies)],
    ],
    subtitle: ({ tz }) =>
      `From ${days.from} to ${days.to ? dateOf(Date.parse(days.to) - DAY) : "now"}, in the fleet's days (${tz})`,
    ifEmpty: "No vehicle matches.",
  };
}

/** @returns {import("../lib/list_card.js").Listing<Schemas["Ranked"]>} */
export function ranking() {
  const [by, name, shown] = MEASURES.find(([measure]) => measure === chosen("by", RANKED_BY)) ?? MEASURES[0];
  return {
    path: ["fleet", "ranking"],
    params: { ...labelParams(), ...wholeDays(), by },
    rows: (answer) => answer.devices,
    columns: [VEHICLE, [name, ({ value }) => (shown ? shown(value) : value)]],
    subtitle: (/** @type {Schemas["Ranking"]} */ { days, missing_days: missing }) =>
      `The fleet's whole days from ${days.join(" to ")}${missing.length ? `, less ${missing.length} without a summary` : ""}`,
    ifEmpty: "No vehicle has a summarised day in this range.",
  };
}

/**
 * @param {string} [device] Without one, that of the whole fleet.
 * @returns {import("../lib/list_card.js").Listing<Schemas["OfVehicle_Health"]>}
 */
export function health(device) {
  return {
    path: ["fleet", "health"],
    params: { ...(device ? { device } : labelParams()), to: wholeDays().to },
    rows: (answer) => answer.devices,
    columns: [
      VEHICLE,
      ["What was seen", ({ flags }) => el("span", { class: "flag" }, flags.join(" ")), true],
      ["Service due", (row) => row.service_due_on ?? "–"],
      ["km since service", (row) => row.km_since_service],
      ["Engine hours since", (row) => row.engine_h_since_service],
      ["Idling (%)", (row) => percent(row.idle_share)],
      ["Fuel lost parked (% of a tank)", (row) => row.parked_fuel_loss_pct],
      ["Excess fuel (%)", (row) => percent(row.excess_fuel)],
    ],
    subtitle: (answer) => `The days up to ${answer.last_day}, most urgent first`,
    ifEmpty: "No vehicle matches.",
  };
}
