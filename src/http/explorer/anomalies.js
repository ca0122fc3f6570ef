// What goes with a chart of expected values: its anomalies as a table, and its hours as a file.

import { timeButton } from "./cells.js";
import { el } from "./dom.js";
import { formatDuration } from "./format.js";
import { zone } from "./range.js";
import { titleOf } from "./series.js";
import { tableOf } from "./table.js";
import { DAY, localIso } from "./time.js";

const KINDS = {
  high: "Higher than expected",
  low: "Lower than expected",
  stuck: "Stuck at one value",
  silent: "No readings",
};

/** @param {Schemas["Expected"]} answer */
export function anomalyTable({ series }) {
  const rows = series.flatMap((line) => line.anomalies.map((anomaly) => ({ ...anomaly, title: titleOf(line) })));
  if (rows.length === 0)
    return el("p", { class: "remark muted" }, series.some(({ model }) => model) ? "No anomalies." : "");
  return tableOf(
    [
      ["Start", ({ from, to }) => timeButton(from, to, DAY / 2)],
      ["Anomaly", ({ kind }) => KINDS[kind], true],
      ["Of", ({ title }) => title, true],
      ["Lasted", ({ from, to }) => formatDuration(Date.parse(to) - Date.parse(from))],
    ],
    rows,
  );
}

/** @param {Schemas["Expected"]} answer */
export function expectedRows({ ts, series }) {
  return series.flatMap(({ name, unit, actual, expected, low, high, anomalies }) =>
    ts.map((start, hour) => ({
      ts: localIso(start, zone()),
      name,
      unit,
      actual: actual[hour],
      expected: expected[hour],
      low: low[hour],
      high: high[hour],
      anomaly: anomalies.find(({ from, to }) => Date.parse(from) <= start && start < Date.parse(to))?.kind,
    })),
  );
}
