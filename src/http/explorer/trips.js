// A vehicle's trips as a table. Choosing one zooms the range to it.

import { button, el } from "./dom.js";
import { formatDuration, formatNumber } from "./format.js";
import { zone, zoomTo } from "./range.js";
import { MINUTE, clockParts } from "./time.js";

export const MOST_TRIPS = 200;
const HEADINGS = ["Start", "Time", "km", "Top speed"];

/** @param {Schemas["Trip"]} trip */
function row(trip) {
  const [start, end] = [Date.parse(trip.start), Date.parse(trip.end)];
  const { day, minute } = clockParts(start, zone());
  const open = button(`${day}, ${minute}`, () => zoomTo(start - MINUTE, end + MINUTE));
  // The range may have cut a clipped trip, so it is at least this long.
  const least = trip.clipped ? "≥ " : "";
  const cells = [
    open,
    least + formatDuration(end - start),
    least + (trip.distance_m / 1000).toFixed(1),
    formatNumber(trip.max_speed),
  ];
  return el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));
}

/**
 * A trip with a column for each coordinate.
 * @param {Schemas["Trip"]} trip
 */
export function flatTrip({ start_pos: [start_lon, start_lat], end_pos: [end_lon, end_lat], ...rest }) {
  return { ...rest, start_lat, start_lon, end_lat, end_lon };
}

/** @param {Schemas["Trip"][]} trips Oldest first. The table has the newest first. */
export function tripTable(trips) {
  const head = el("tr", {}, ...HEADINGS.map((text) => el("th", { scope: "col" }, text)));
  return el("table", {}, el("thead", {}, head), el("tbody", {}, ...trips.slice(-MOST_TRIPS).reverse().map(row)));
}
