// CSV of an answer that the page already holds, for the routes that have no `format=csv`.

import { el } from "./dom.js";

const REVOKE_AFTER_MS = 60_000;

/**
 * As in the API's exports, an apostrophe keeps text from being run as a formula, and numbers stay numbers.
 * @param {unknown} value
 */
function field(value) {
  if (typeof value !== "string") return String(value ?? "");
  return `"${value.replace(/^(?=[\t\r]|\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

/**
 * @param {string} name Of the file, without its extension.
 * @param {Record<string, unknown>[]} rows Of plain values.
 */
export function saveCsv(name, rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const records = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  const lines = records.map((record) => `${record.map(field).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  el("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_AFTER_MS);
}
