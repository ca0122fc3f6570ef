// What goes with a chart of expected values: the part in view, and its anomalies as a table.

import { lasted, timeButton } from "../cells.js";
import { el } from "../dom.js";
import { withUnit } from "../format.js";
import { keptOrigin, lookCloser, zoomed } from "../range.js";
import { PagedTable, sortedBy } from "../table.js";
import { DAY, HOUR, iso } from "../time.js";
import { titlesOf } from "./lines.js";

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
  const first = keptOrigin() ? answer.ts.findIndex((start) => start + HOUR > (zoomed()?.from ?? 0)) : 0;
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
  const titles = titlesOf(series);
  const rows = series.flatMap(({ anomalies, unit }, line) =>
    anomalies.map((anomaly) => ({ ...anomaly, unit, title: titles[line] })),
  );
  if (rows.length === 0)
    return el("p", { class: "remark muted" }, series.some(({ model }) => model) ? "No anomalies." : "");
  const table = new PagedTable();
  table.show(
    "",
    [
      ["Start", ({ from, to }) => timeButton(from, to, DAY / 2, lookCloser)],
      ["Anomaly", ({ kind }) => KINDS[kind], true],
      ["Of", ({ title }) => title, true],
      ["Lasted", ({ from, to }) => lasted(Date.parse(to) - Date.parse(from))],
      ["Off by up to", ({ deviation, unit }) => sortedBy(el("span", {}, withUnit(deviation, unit)), deviation)],
    ],
    rows,
  );
  return table.root;
}
