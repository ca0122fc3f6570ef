// What goes with a chart of expected values: the part in view, its anomalies as a table, and its hours as a file.

import { timeButton } from "../cells.js";
import { el } from "../dom.js";
import { formatDuration } from "../format.js";
import { bounds, keptOrigin, lookCloser, zone } from "../range.js";
import { tableOf } from "../table.js";
import { DAY, HOUR, iso, localIso } from "../time.js";
import { titleOf } from "./series.js";

const KINDS = {
  high: "Higher than expected",
  low: "Lower than expected",
  stuck: "Stuck at one value",
  silent: "No readings",
};

/**
 * During a closer look, the answer begins before the range does.
 * @param {Schemas["Expected"]} answer
 * @returns {Schemas["Expected"]}
 */
export function partInView(answer) {
  const first = keptOrigin() ? answer.ts.findIndex((start) => start + HOUR > bounds().from) : 0;
  if (first <= 0) return answer;
  const series = answer.series.map((line) => ({
    ...line,
    actual: line.actual.slice(first),
    expected: line.expected.slice(first),
    low: line.low.slice(first),
    high: line.high.slice(first),
    anomalies: line.anomalies.filter(({ to }) => Date.parse(to) > answer.ts[first]),
  }));
  return { ...answer, from: iso(answer.ts[first]), ts: answer.ts.slice(first), series };
}

/** @param {Schemas["Expected"]} answer */
export function anomalyTable({ series }) {
  const rows = series.flatMap((line) => line.anomalies.map((anomaly) => ({ ...anomaly, title: titleOf(line) })));
  if (rows.length === 0)
    return el("p", { class: "remark muted" }, series.some(({ model }) => model) ? "No anomalies." : "");
  return tableOf(
    [
      ["Start", ({ from, to }) => timeButton(from, to, DAY / 2, lookCloser)],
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
