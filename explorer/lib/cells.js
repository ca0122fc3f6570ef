// Cells that several tables share.

import { button, el } from "./dom.js";
import { formatDuration, formatNumber } from "./format.js";
import { zone, zoomTo } from "./range.js";
import * as state from "./state.js";
import { sortedBy } from "./table.js";
import { MINUTE, clockParts } from "./time.js";

/**
 * The start of a span, as a button that zooms the range to it.
 * @param {string} start
 * @param {string} end
 * @param {(from: number, to: number) => void} zoom
 */
export function timeButton(start, end, margin = MINUTE, zoom = zoomTo) {
  const { day, minute } = clockParts(Date.parse(start), zone());
  const cell = button(`${day}, ${minute}`, () => zoom(Date.parse(start) - margin, Date.parse(end) + margin));
  return sortedBy(cell, Date.parse(start));
}

/**
 * @param {number} length
 * @param {boolean} [isAtLeast]
 */
export const lasted = (length, isAtLeast) =>
  sortedBy(el("span", {}, (isAtLeast ? "≥ " : "") + formatDuration(length)), length);

/** The word for a figure that is not `measured`. */
export const MARKS = { measured: "", estimated: "estimated", partial: "part" };

/**
 * @param {number | null | undefined} value
 * @param {Schemas["Status"]} [status]
 */
export function marked(value, status = "measured") {
  const mark = typeof value === "number" && MARKS[status] ? [el("small", { class: "flag" }, MARKS[status]), " "] : [];
  return sortedBy(el("span", {}, ...mark, formatNumber(value)), value);
}

/**
 * A vehicle's name, as a button that opens it.
 * @param {Schemas["VehicleId"]} vehicle
 */
export const vehicleButton = ({ device_id, name }) => button(name ?? device_id, () => state.set({ device: device_id }));

/** @param {number | null | undefined} value */
const known = (value) => value ?? NaN;

/** @param {number | null | undefined} metres */
export const km = (metres) => Math.round(known(metres) / 100) / 10;

/** @param {number | null | undefined} seconds */
export const hours = (seconds) => Math.round(known(seconds) / 360) / 10;

/** @param {number | null | undefined} share */
export const percent = (share) => Math.round(known(share) * 1000) / 10 + 0;
