// The time range and zone in the state. The service reads the dates, so the page knows no calendar.
//
// The range is a preset that ends now or at `end`, a period of the calendar, or `from` and `to` as they were typed, where
// `through` is a `to` that includes its day or month. `zoom` lies over any of those, so that undoing it leads back there.
// `origin` is where the range began before a closer look at a baseline.

import * as state from "./state.js";
import { DAY, HOUR, MINUTE, SECOND, formatTime, iso, offset } from "./time.js";

/** @typedef {{ from: number, to: number }} Bounds */

export const PRESETS = new Map([
  ["1h", HOUR],
  ["6h", 6 * HOUR],
  ["24h", DAY],
  ["7d", 7 * DAY],
  ["30d", 30 * DAY],
  ["1y", 365 * DAY],
]);
/** @type {Map<string, { title: string, from: string, to?: string }>} */
export const CALENDAR = new Map([
  ["today", { title: "Today", from: "now/d" }],
  ["yesterday", { title: "Yesterday", from: "now-1d/d", to: "now/d" }],
  ["this-week", { title: "This week", from: "now/w" }],
  ["last-week", { title: "Last week", from: "now-1w/w", to: "now/w" }],
  ["this-month", { title: "This month", from: "now/mo" }],
  ["last-month", { title: "Last month", from: "now-1mo/mo", to: "now/mo" }],
  ["this-year", { title: "This year", from: "now/y" }],
  ["last-year", { title: "Last year", from: "now-1y/y", to: "now/y" }],
]);
export const LOCAL_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
export const UNZOOMED = { zoom: null, origin: null, at: null };
export const UNTYPED = { from: null, to: null, through: null, ...UNZOOMED };
export const RANGE_STATE = ["range", "from", "to", "through", "end", "zoom", "tz"];

/** @param {string} name */
const instant = (name) => Date.parse(state.get(name) ?? "");

/** As the state has it, so that the service can say what is wrong with it. */
export const askedZone = () => state.get("tz") ?? LOCAL_ZONE;

/** One that the browser knows. */
export function zone() {
  try {
    offset(0, askedZone());
    return askedZone();
  } catch {
    return "UTC";
  }
}

export function preset() {
  const name = state.get("range") ?? "";
  return PRESETS.has(name) || CALENDAR.has(name) ? name : "24h";
}

/** @returns {Bounds | undefined} */
export function zoomed() {
  const [from, to] = (state.get("zoom") ?? "").split("~").map(Date.parse);
  return from < to ? { from, to } : undefined;
}

export const isTyped = () => Boolean(state.get("from"));

/**
 * The range under any zoom. One that follows the clock stays relative, and so does its curl line.
 * @returns {{ from: string, to?: string }}
 */
function baseRange() {
  const [from, through, length, period] = [
    state.get("from"),
    state.get("through"),
    PRESETS.get(preset()),
    CALENDAR.get(preset()),
  ];
  if (from) return { from, to: through ? `${through}/end` : (state.get("to") ?? undefined) };
  if (period) return { from: period.from, to: period.to };
  const end = instant("end");
  return length && end ? { from: iso(end - length), to: iso(end) } : { from: `now-${preset()}` };
}

/** The range and its zone, as the API takes them. */
export function rangeParams() {
  const zoom = zoomed();
  return { ...(zoom ? { from: iso(zoom.from), to: iso(zoom.to) } : baseRange()), tz: askedZone() };
}

/** The same for windows, which only a typed range or the present may cut. */
export const windowParams = () => ({ ...rangeParams(), align: isTyped() && !zoomed() ? null : "true" });

/** Whether the range ends with the clock. */
export const isFollowing = () => !rangeParams().to;

/** Whether a link to it would show other figures later. */
export const isMoving = () => isFollowing() || rangeParams().from.startsWith("now");

/** @type {Bounds | undefined} */
let shown;

/** @param {{ from: string, to: string }} answer */
export const boundsOf = ({ from, to }) => ({ from: Date.parse(from), to: Date.parse(to) });

/** @param {{ from: string, to: string }} answer The one that the page now shows. */
export const noteShown = (answer) => (shown = boundsOf(answer));

export const pin = () => shown && state.set({ ...UNTYPED, from: iso(shown.from), to: iso(shown.to) });

/** @param {{ from: string, to: string }} answer */
export const formatRange = ({ from, to }) => [from, to].map((time) => formatTime(Date.parse(time), zone())).join(" – ");

/**
 * The change of state that shows a time, as far as it has come.
 * @param {number} from
 * @param {number} to
 */
export function zooming(from, to) {
  const end = Math.ceil(Math.min(to, Date.now()) / SECOND) * SECOND;
  const start = Math.max(0, Math.min(end - SECOND, Math.floor(from / SECOND) * SECOND));
  return { ...UNZOOMED, zoom: `${iso(start)}~${iso(end)}` };
}

/**
 * @param {number} from
 * @param {number} to
 */
export const zoomTo = (from, to) => state.set(zooming(from, to));

/** The time before which a baseline is learned, if that is not the start of the range. */
export const keptOrigin = () => (instant("origin") < (zoomed()?.to ?? NaN) ? iso(instant("origin")) : undefined);

/**
 * Zooms without learning the baseline again, which could change the very anomaly that is looked at.
 * @param {number} from
 * @param {number} to
 */
export const lookCloser = (from, to) =>
  state.set({ ...zooming(from, to), origin: keptOrigin() ?? iso(shown?.from ?? from) });

/**
 * Moves each end of a range by a share of its length. At the present, it keeps its length.
 * @param {Bounds} bounds
 * @param {number} fromShare
 * @param {number} toShare
 * @param {(from: number, to: number) => void} zoom
 */
export function nudge({ from, to }, fromShare, toShare, zoom) {
  const [start, end] = [from + (to - from) * fromShare, to + (to - from) * toShare];
  const overshoot = Math.max(0, end - Date.now());
  zoom(start - overshoot, end - overshoot);
}

/**
 * The change of state that brings data into view, given the time of its newest row.
 * @param {string} newest
 */
export function reaching(newest) {
  const range = PRESETS.has(preset()) ? state.get("range") : null;
  const [time, now] = [Date.parse(newest), Date.now()];
  const isRecent = time > now - (PRESETS.get(preset()) ?? DAY) && time < now + MINUTE;
  return { ...UNTYPED, range, end: isRecent ? null : iso((Math.floor(time / MINUTE) + 1) * MINUTE) };
}

/**
 * The same for a series that has just been chosen, unless the range was chosen for itself.
 * @param {string | null} newest
 */
export const arriving = (newest) =>
  newest && !isTyped() && !zoomed() && PRESETS.has(preset()) ? reaching(newest) : {};
