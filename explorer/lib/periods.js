// The periods of a zone's calendar, and times as people type them.

import { DAY, HOUR, MINUTE, clockOf, instantOf } from "./time.js";

/** Each step, and about how long it is. */
export const STEPS = new Map([
  ["1m", MINUTE],
  ["5m", 5 * MINUTE],
  ["15m", 15 * MINUTE],
  ["1h", HOUR],
  ["6h", 6 * HOUR],
  ["1d", DAY],
  ["1w", 7 * DAY],
  ["1mo", 30 * DAY],
  ["1y", 365 * DAY],
]);
const MONTHS = new Map([
  ["1mo", 1],
  ["1y", 12],
]);
/** The first Monday of 1970. */
const MONDAY = 4 * DAY;

/**
 * The period that holds an instant.
 * @param {number} instant
 * @param {string} step
 * @param {string} zone
 */
export function periodAt(instant, step, zone) {
  const [clock, length, months] = [clockOf(instant, zone), STEPS.get(step) ?? HOUR, MONTHS.get(step)];
  if (months) {
    const [year, month] = [new Date(clock).getUTCFullYear(), new Date(clock).getUTCMonth()];
    const start = (/** @type {number} */ later) => instantOf(Date.UTC(year, month - (month % months) + later), zone);
    return { from: start(0), to: start(months) };
  }
  const start = Math.floor((clock - MONDAY) / length) * length + MONDAY;
  // The repeated hour of a clock change has periods of its own.
  if (length <= HOUR) return { from: instant - (clock - start), to: instant - (clock - start) + length };
  return { from: instantOf(start, zone), to: instantOf(start + length, zone) };
}

/**
 * The time that a text such as `2026-03`, `2026-03-01` or `2026-03-01 08:15` covers.
 * @param {string} text
 * @param {string} zone
 */
export function parseTyped(text, zone) {
  const match = /^(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?)(?:[ T]+(\d\d?):(\d\d)(?::(\d\d))?)?)?$/.exec(text.trim());
  if (!match) return undefined;
  const [year, month, day = 1, hour = 0, minute = 0, second = 0] = match.slice(1).filter(Boolean).map(Number);
  const clock = new Date(Date.UTC(year, month - 1, day, hour, minute, second));
  const isReal = year >= 1970 && clock.getUTCMonth() === month - 1 && clock.getUTCDate() === day;
  if (!isReal || minute > 59 || second > 59) return undefined;
  const instant = instantOf(clock.getTime(), zone);
  return match[4] ? { from: instant, to: instant } : periodAt(instant, match[3] ? "1d" : "1mo", zone);
}

/**
 * An instant as `parseTyped` takes it.
 * @param {number} instant
 * @param {string} zone
 */
export const asTyped = (instant, zone) => new Date(clockOf(instant, zone)).toISOString().slice(0, 16).replace("T", " ");
