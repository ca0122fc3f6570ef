// Numbers and durations as people read them.

import { DAY, HOUR, MINUTE, SECOND } from "./time.js";

const DECIMALS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number | null | undefined} value */
export function formatNumber(value) {
  if (value === null || value === undefined || Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return (size < 1 ? DIGITS : DECIMALS).format(value);
}

/**
 * @param {number | null | undefined} value
 * @param {string} [unit]
 */
export const withUnit = (value, unit) => formatNumber(value) + (unit && typeof value === "number" ? ` ${unit}` : "");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} length In milliseconds. It is rounded to two units. */
export function formatDuration(length) {
  if (length >= 730 * DAY) return `${Math.round(length / (365.25 * DAY))} years`;
  if (length < MINUTE - SECOND / 2) return `${Math.round(length / SECOND)} s`;
  const [small, large, smallName, largeName] = length < 2 * DAY ? [MINUTE, HOUR, "min", "h"] : [HOUR, DAY, "h", "days"];
  const rounded = Math.round(length / small) * small;
  const [whole, rest] = [Math.floor(rounded / large), (rounded % large) / small];
  return [whole && `${whole} ${largeName}`, rest && `${rest} ${smallName}`].filter(Boolean).join(" ");
}

/**
 * Long names often differ only at the end, so it cuts out the middle.
 * @param {string} text
 * @param {number} most
 */
export const shortened = (text, most) =>
  text.length > most ? `${text.slice(0, Math.floor(most / 2) - 1)}…${text.slice(-Math.ceil(most / 2))}` : text;

/** @param {string | null | undefined} time */
export function formatAge(time) {
  if (!time) return "no time";
  const age = Date.now() - Date.parse(time);
  if (Math.abs(age) < MINUTE) return "just now";
  return age < 0 ? `in ${formatDuration(-age)}` : `${formatDuration(age)} ago`;
}

/** @param {Schemas["Stats"]} stats */
export function formatCost({ partitions, cached_partitions: cached, rows_read: rows, elapsed_ms: elapsed }) {
  const opened = counted(partitions, "partition") + (cached ? ` (${formatNumber(cached)} cached)` : "");
  return `${opened} · ${counted(rows, "row")} read · ${elapsed.toFixed(1)} ms`;
}

/** Sorts names as people do, with van-2 before van-10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;
