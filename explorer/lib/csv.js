// Saves files. A file shows what the screen shows, so its times are on the chosen zone's clock.

import { apiUrl } from "./api.js";
import { el } from "./dom.js";
import { zone } from "./range.js";

const REVOKE_AFTER_MS = 60_000;

/**
 * The URL of a route's CSV.
 * @param {string[]} path
 * @param {import("./state.js").Params} params
 */
export const csvUrl = (path, params) => apiUrl(path, { ...params, tz: zone(), format: "csv", times: "local" });

/** @param {File} file */
export function save(file) {
  const href = URL.createObjectURL(file);
  el("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_AFTER_MS);
}

/**
 * As in the API's exports, an apostrophe keeps text from being run as a formula, and numbers stay numbers.
 * @param {unknown} value
 */
function field(value) {
  if (typeof value !== "string") return String(value ?? "");
  return `"${value.replace(/^(?=[\t\r]|\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

/**
 * For what the page has filtered itself, and for a route that has no `format=csv`.
 * @param {string} name Of the file, without its extension.
 * @param {Record<string, unknown>[]} rows Of plain values.
 */
export function csvOf(name, rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const records = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  const lines = records.map((record) => `${record.map(field).join(",")}\n`);
  return new File(lines, `${name}.csv`, { type: "text/csv" });
}
