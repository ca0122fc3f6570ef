// A line as plotly's traces and shapes.

import { themeColour } from "../plot.js";

/** @typedef {import("./lines.js").Line} Line */
/** @typedef {Partial<import("plotly.js").PlotData>} Trace */

const PATTERNS = { measured: "", estimated: ".", partial: "/" };
const DASHES = /** @type {const} */ ({ measured: "solid", estimated: "dash", partial: "dot" });

/**
 * A bar that is not measured is pale, and hatched or speckled.
 * @param {Schemas["Status"][]} status
 * @param {string} color
 * @returns {any}
 */
export const barLook = (status, color) => ({
  color,
  pattern: { shape: status.map((each) => PATTERNS[each]), fgcolor: color, solidity: 0.3 },
});

/**
 * A value for each window, as steps.
 * @param {Line} line
 * @param {(number | null)[]} values
 */
const steps = ({ ts, ends = [] }, values) => ({
  x: ts.flatMap((start, index) => [start, ends[index]]),
  y: values.flatMap((value) => [value, value]),
});

/**
 * Lines that share a panel stand side by side in each window.
 * @param {Line} line
 * @param {string} color
 * @param {{ place: number, count: number }} among
 * @returns {Trace}
 */
function bars({ ts, value, ends = [], status = [] }, color, { place, count }) {
  const share = 0.85 / count;
  return {
    type: "bar",
    x: ts.map((start, index) => start + (ends[index] - start) * (0.075 + share * (place + 0.5))),
    y: value,
    width: ts.map((start, index) => (ends[index] - start) * share),
    marker: barLook(status, color),
  };
}

/**
 * @param {Line} line
 * @param {string} color
 * @returns {Trace[]}
 */
function band(line, color) {
  const { normal } = line;
  if (!normal?.model) return [];
  const edge = { mode: /** @type {const} */ ("lines"), line: { width: 0 } };
  return [
    { ...edge, ...steps(line, normal.low) },
    { ...edge, ...steps(line, normal.high), fill: "tonexty", fillcolor: `${color}2a` },
    { mode: "lines", ...steps(line, normal.expected), line: { color: themeColour("muted"), width: 1, dash: "dot" } },
  ];
}

/**
 * @param {Line} line
 * @param {string} color
 * @param {{ place: number, count: number }} among Its place among the lines of its panel.
 * @returns {Trace[]}
 */
export function tracesOf(line, color, among) {
  const { ts, value, ends, status = [], bad } = line;
  const stroke = { mode: /** @type {const} */ ("lines"), line: { color, width: 1.5 } };
  if (ends && line.isTotal) return [bars(line, color, among)];
  if (ends) {
    const stretches = Object.entries(DASHES).map(([wanted, dash]) => {
      const own = value.map((each, index) => ((status[index] ?? "measured") === wanted ? each : null));
      return { ...stroke, line: { ...stroke.line, dash }, ...steps(line, own) };
    });
    return [...band(line, color), ...stretches];
  }
  // A reading with a gap on both sides has no line to be part of.
  const lone = [...ts.keys()].filter((index) => (value[index - 1] ?? value[index + 1] ?? null) === null);
  return [
    { ...stroke, x: ts, y: value },
    { mode: "markers", x: lone.map((index) => ts[index]), y: lone.map((index) => value[index]), marker: { color } },
    {
      mode: "markers",
      x: bad?.ts ?? [],
      y: bad?.value ?? [],
      marker: { color: themeColour("bad"), symbol: "x", size: 9 },
    },
  ];
}

/**
 * A shade over each anomaly of a line.
 * @param {Line} line
 * @param {string} axis The name of its panel's axis.
 * @returns {Partial<import("plotly.js").Shape>[]}
 */
export function shadesOf({ normal }, axis) {
  return (normal?.anomalies ?? []).map(({ from, to }) => ({
    type: "rect",
    x0: Date.parse(from),
    x1: Date.parse(to),
    yref: /** @type {any} */ (`${axis} domain`),
    y0: 0,
    y1: 1,
    fillcolor: `${themeColour("bad")}22`,
    line: { width: 0 },
    layer: "below",
  }));
}
