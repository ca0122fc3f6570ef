// The time range and zone in the state: a preset `range` that ends now or at `end`, unless `from` and `to` zoom it.
// `origin` is where the range began before a closer look at a baseline.

import { STEPS, periodAt } from "./periods.js";
import * as state from "./state.js";
import { DAY, HOUR, MINUTE, SECOND, formatTime, iso, offset } from "./time.js";

export const PRESETS = new Map([
  ["1h", HOUR],
  ["6h", 6 * HOUR],
  ["24h", DAY],
  ["7d", 7 * DAY],
  ["30d", 30 * DAY],
  ["1y", 365 * DAY],
]);
export const LOCAL_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
export const UNZOOMED = { from: null, to: null, origin: null };

/** @param {string} name */
const instant = (name) => Date.parse(state.get(name) ?? "");

export function zone() {
  const name = state.get("tz") ?? LOCAL_ZONE;
  try {
    offset(0, name);
    return name;
  } catch {
    return "UTC";
  }
}

export function preset() {
  const name = state.get("range") ?? "";
  return PRESETS.has(name) ? name : "24h";
}

const presetLength = () => PRESETS.get(preset()) ?? DAY;

export const isZoomed = () => instant("from") < instant("to");

/** Whether the range moves with the clock. */
export const isFollowing = () => !isZoomed() && Number.isNaN(instant("end"));

export function bounds() {
  if (isZoomed()) return { from: instant("from"), to: instant("to") };
  const to = isFollowing() ? Date.now() : instant("end");
  return { from: to - presetLength(), to };
}

/**
 * The range and its zone, as the API takes them. One that follows the clock stays relative, and so does its curl line.
 * @returns {{ from: string, to?: string, tz: string }}
 */
export function rangeParams() {
  const { from, to } = bounds();
  return { ...(isFollowing() ? { from: `now-${preset()}` } : { from: iso(from), to: iso(to) }), tz: zone() };
}

/**
 * The same, but a preset is stretched to whole days, weeks, months or years. Only the present then cuts one. A range
 * that was typed or dragged stays as it is.
 * @param {string} step
 */
export function wholePeriods(step) {
  if (isZoomed() || (STEPS.get(step) ?? 0) < DAY) return rangeParams();
  if (isFollowing()) return { from: `now-${preset()}/${step.slice(1)}`, tz: zone() };
  const { from, to } = bounds();
  return { ...rangeParams(), from: iso(periodAt(from, step, zone()).from), to: iso(to) };
}

/** @param {{ from: string, to: string }} answer */
export const formatRange = ({ from, to }) => [from, to].map((time) => formatTime(Date.parse(time), zone())).join(" – ");

/**
 * @param {number} from
 * @param {number} to
 * @param {string | null} origin
 */
export function zoomTo(from, to, origin = null) {
  const start = Math.max(0, Math.floor(from / SECOND) * SECOND);
  state.set({ from: iso(start), to: iso(Math.max(start + SECOND, Math.ceil(to / SECOND) * SECOND)), origin });
}

/** The time before which a baseline is learned, if that is not the start of the range. */
export const keptOrigin = () => (isZoomed() && instant("origin") < instant("to") ? iso(instant("origin")) : undefined);

/**
 * Zooms without learning the baseline again, which could change the very anomaly that is looked at.
 * @param {number} from
 * @param {number} to
 */
export const lookCloser = (from, to) => zoomTo(from, to, keptOrigin() ?? iso(bounds().from));

/**
 * Moves each end of the range by a share of its length.
 * @param {number} fromShare
 * @param {number} toShare
 * @param {(from: number, to: number) => void} zoom
 */
export function nudge(fromShare, toShare, zoom = zoomTo) {
  const { from, to } = bounds();
  zoom(from + (to - from) * fromShare, to + (to - from) * toShare);
}

/**
 * The change of state that brings data into view, given the time of its newest row.
 * @param {string} newest
 */
export function reaching(newest) {
  const [time, now] = [Date.parse(newest), Date.now()];
  const isRecent = time > now - presetLength() && time < now + MINUTE;
  return { ...UNZOOMED, end: isRecent ? null : iso((Math.floor(time / MINUTE) + 1) * MINUTE) };
}
