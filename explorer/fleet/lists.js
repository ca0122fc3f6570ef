// The fleet's lists: what each asks for, and its columns.

import { hours, km, lasted, percent, timeButton, vehicleButton } from "../lib/cells.js";
import { chosen } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { byName, counted, formatNumber } from "../lib/format.js";
import { labelParams } from "../lib/labels.js";
import { rangeParams, windowParams } from "../lib/range.js";
import { sortedBy } from "../lib/table.js";
import { MINUTE, asTyped } from "../lib/time.js";

/** @typedef {import("./vehicles.js").Roster} Roster */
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
/** @param {Roster} roster */
export const rankedBy = ({ settings }) =>
  MEASURES.filter(([name]) => name !== "anomalies" || settings.has_rules).map(([name, text]) => [name, text]);
export const SUMMED_BY = [
  ["all", "Whole range"],
  ["1d", "Day"],
  ["1w", "Week"],
  ["1mo", "Month"],
];

/**
 * A trip counts as cut unless the range shows a whole stop on each side of it.
 * @param {Roster} roster
 * @returns {import("../lib/table.js").Column<Span>}
 */
const startOf = ({ settings }) => ["Start", ({ start, end }) => timeButton(start, end, settings.stop_ms + MINUTE)];
/** @type {import("../lib/table.js").Column<Span>} The range may have cut a span, so that it is at least this long. */
const LASTED = ["Lasted", ({ start, end, clipped }) => lasted(Date.parse(end) - Date.parse(start), clipped)];
/** @type {import("../lib/table.js").Column<Schemas["VehicleId"]>} */
const VEHICLE = ["Vehicle", vehicleButton, true];

/**
 * @param {Roster} roster
 * @param {string} device
 * @returns {import("../lib/list_card.js").Listing<Schemas["PlacedTrip"]>}
 */
export const trips = (roster, device) => ({
  file: { names: roster.namesOf(device) },
  path: ["devices", device, "trips"],
  params: rangeParams(),
  rows: (answer) => answer.trips.toReversed(),
  columns: [
    startOf(roster),
    LASTED,
    [
      "km",
      ({ distance_m, clipped }) =>
        sortedBy(el("span", {}, (clipped ? "≥ " : "") + formatNumber(km(distance_m))), distance_m),
    ],
    [`Top speed (${roster.settings.speed_unit})`, (trip) => trip.max_speed],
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
 * @param {Roster} roster
 * @param {string} device
 * @returns {import("../lib/list_card.js").Listing<Schemas["Anomaly"]>}
 */
export const breaches = (roster, device) => ({
  file: { names: roster.namesOf(device) },
  path: ["devices", device, "anomalies"],
  params: rangeParams(),
  rows: (answer) => answer.anomalies.toReversed(),
  columns: [
    startOf(roster),
    ["Rule", ({ rule }) => rule, true],
    LASTED,
    ["Peak", ({ peak }) => peak],
    ["Unit", ({ unit }) => unit],
  ],
  ifEmpty: "Its events in this range break no rule.",
});

/**
 * @param {Roster} roster
 * @param {string} [device] Without one, those of the whole fleet.
 * @returns {Listing}
 */
export const visits = (roster, device) => ({
  file: { names: roster.namesOf(device ?? "") },
  path: device ? ["devices", device, "visits"] : ["fleet", "visits"],
  params: device ? rangeParams() : { ...labelParams(), ...rangeParams() },
  rows: (answer) => answer.visits.toReversed(),
  columns: [startOf(roster), ...(device ? [] : [VEHICLE]), ["Zone", ({ zone }) => zone, true], LASTED],
  ifEmpty: "No fix in this range lies in a zone.",
});

/**
 * @param {Roster} roster
 * @returns {import("../lib/list_card.js").Listing<Schemas["OfVehicle_Day"] & { isPart: boolean }>}
 */
export function summary(roster) {
  const [step, { tz, has_rules }] = [chosen("per", SUMMED_BY), roster.settings];
  /** @type {import("../lib/table.js").Column<{ day: string, isPart: boolean }>[]} */
  const period = step === "all" ? [] : [["Period from", ({ day, isPart }) => (isPart ? `${day} (part)` : day)]];
  /** @param {(row: Schemas["Day"]) => number | null | undefined} figure A vehicle without events has no figures. */
  const ifSeen = (figure) => (/** @type {Schemas["Day"]} */ row) => (row.events ? figure(row) : null);
  return {
    path: ["fleet", "summary"],
    params: { ...labelParams(), ...windowParams(), tz, step },
    rows: (/** @type {{ rows: Schemas["OfVehicle_Day"][], partial_days: string[] }} */ { rows, partial_days }) =>
      rows
        .map((row) => ({ ...row, isPart: partial_days.includes(row.day) }))
        .sort((a, b) => byName(a.name ?? a.device_id, b.name ?? b.device_id)),
    columns: [
      VEHICLE,
      ...period,
      ["km", ifSeen((row) => km(row.distance_m))],
      ["Trips", ifSeen((row) => row.trips)],
      ["Moving (h)", ifSeen((row) => hours(row.moving_s))],
      ["Idling (h)", ifSeen((row) => hours(row.idle_s))],
      ["Fuel (% of a tank)", ifSeen((row) => row.fuel_used_pct)],
      [`Top speed (${roster.settings.speed_unit})`, ifSeen((row) => row.max_speed)],
      ...(has_rules
        ? [
            /** @type {import("../lib/table.js").Column<Schemas["Day"]>} */ ([
              "Rule breaches",
              ifSeen((row) => row.anomalies),
            ]),
          ]
        : []),
    ],
    subtitle: ({ from, to }) => `From ${asTyped(from, tz)} to ${asTyped(to, tz)}, in the fleet's zone (${tz})`,
    ifEmpty: "No vehicle matches.",
  };
}

/**
 * @param {Roster} roster
 * @returns {import("../lib/list_card.js").Listing<Schemas["Ranked"]>}
 */
export function ranking(roster) {
  const [by, name, shown] = MEASURES.find(([measure]) => measure === chosen("by", rankedBy(roster))) ?? MEASURES[0];
  return {
    path: ["fleet", "ranking"],
    params: { ...labelParams(), ...rangeParams(), tz: roster.settings.tz, by },
    rows: (answer) => answer.devices,
    columns: [VEHICLE, [name, ({ value }) => (shown ? shown(value) : value)]],
    subtitle: (/** @type {Schemas["Ranking"]} */ { days, missing_days: missing }) =>
      `The fleet's whole days from ${days.join(" to ")}${missing.length ? `, less ${missing.length} without a summary` : ""}`,
    ifEmpty: "No vehicle has a summarised day in this range.",
  };
}

/**
 * @param {Roster} roster
 * @param {string} [device] Without one, that of the whole fleet.
 * @returns {import("../lib/list_card.js").Listing<Schemas["OfVehicle_Health"]>}
 */
export function health(roster, device) {
  return {
    path: ["fleet", "health"],
    params: { ...(device ? { device } : labelParams()), to: rangeParams().to, tz: roster.settings.tz },
    file: { hasNoTimes: true },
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
