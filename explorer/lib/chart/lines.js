// An answer as lines to draw.

import { HOUR } from "../time.js";

/**
 * @typedef {object} Line
 * @property {string} title
 * @property {string} [unit]
 * @property {number[]} ts
 * @property {(number | null)[]} value
 * @property {number[]} [ends] Where each window ends, if the values are statistics.
 * @property {string} [step]
 * @property {Schemas["Status"][]} [status] What each window's figure is worth.
 * @property {boolean} [isTotal] Whether the values add up, and so are drawn as bars.
 * @property {{ ts: number[], value: (number | null)[] }} [bad] Its readings that are flagged or rejected.
 * @property {Schemas["ExpectedSeries"]} [normal]
 */

/**
 * @typedef {object} Doubts
 * @property {Schemas["Trend"] | null} [flagged] Null if it could not be fetched.
 * @property {Schemas["NotedSpan"][]} [rejected]
 */

export const COMPARISONS = [
  ["", "Nothing"],
  ["-1y", "A year earlier"],
  ["-52w", "52 weeks earlier"],
  ["-1mo", "A month earlier"],
  ["-1w", "A week earlier"],
];

/**
 * A title that several share is followed by the name.
 * @param {{ name: string, title?: string }[]} series
 */
export function titlesOf(series) {
  const isShared = (/** @type {string} */ title) => series.filter((other) => other.title === title).length > 1;
  return series.map(({ name, title }) => (!title ? name : isShared(title) ? `${title} (${name})` : title));
}

/** @param {Schemas["Statistics"]} group */
function groupTitle({ labels = {}, name }) {
  const parts = Object.entries(labels).map(([key, value]) => `${key[0].toUpperCase()}${key.slice(1)} ${value}`);
  return parts.join(", ") || (name === "all" ? "All together" : "Without that label");
}

/** @param {{ ts?: number[], end?: number, partial_windows?: number[] }} answer */
function windowsOf({ ts = [], end = 0, partial_windows: cut = [] }) {
  return {
    ts,
    ends: ts.map((_, index) => ts[index + 1] ?? end),
    status: ts.map((start) => /** @type {Schemas["Status"]} */ (cut.includes(start) ? "partial" : "measured")),
  };
}

/**
 * @param {Schemas["Aggregates"]} answer
 * @param {string} agg
 * @param {string | null} [compare] Each line is followed by that of so much earlier.
 * @returns {Line[]}
 */
export function statisticLines(answer, agg, compare) {
  const [windows, titles] = [windowsOf(answer), titlesOf(answer.series)];
  const earlier = COMPARISONS.find(([shift]) => shift === compare)?.[1].toLowerCase() ?? compare;
  return answer.series.flatMap((series, index) => {
    const columns = /** @type {Record<string, any>} */ (series);
    const [key, title] = [agg.toLowerCase(), series.members ? groupTitle(series) : titles[index]];
    const isBars = answer.additive?.includes(series.auto_statistic ?? key);
    const line = (/** @type {string} */ suffix) => ({
      ...windows,
      step: answer.step,
      title: suffix ? `${title}, ${earlier}` : title,
      unit: series.units?.[key],
      value: columns[key + suffix] ?? [],
      status: columns[`status${suffix}`] ?? windows.status,
      isTotal: isBars,
    });
    return compare ? [line(""), line(`@${compare}`)] : [line("")];
  });
}

/**
 * @param {Schemas["Trend"]} answer
 * @param {Doubts} doubts
 * @returns {Line[]}
 */
export function trendLines({ series }, { flagged, rejected = [] }) {
  const titles = titlesOf(series);
  return series.map((line, index) => {
    const spans = rejected.filter(({ name }) => name === line.name).map(({ from, to }) => [from, to].map(Date.parse));
    const places = [...line.ts.keys()].filter((place) =>
      spans.some(([from, to]) => from <= line.ts[place] && line.ts[place] <= to),
    );
    const { ts = [], value = [] } = flagged?.series[index] ?? {};
    const bad = {
      ts: [...ts, ...places.map((place) => line.ts[place])],
      value: [...value, ...places.map((place) => line.value[place])],
    };
    return { ...line, title: titles[index], bad };
  });
}

/**
 * @param {Schemas["Expected"]} answer
 * @returns {Line[]}
 */
export function expectedLines(answer) {
  const [{ ts, ends }, titles] = [
    windowsOf({ ...answer, end: (answer.ts.at(-1) ?? 0) + HOUR }),
    titlesOf(answer.series),
  ];
  return answer.series.map((normal, index) => ({
    ts,
    ends,
    title: titles[index],
    unit: normal.unit,
    value: normal.actual,
    normal,
  }));
}
