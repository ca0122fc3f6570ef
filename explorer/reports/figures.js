// The plots of a ranking, an average day and a heat map.

import { MARKS } from "../lib/cells.js";
import { barLook } from "../lib/chart/traces.js";
import { formatNumber, shortened } from "../lib/format.js";
import { LABEL_GAP, axisStyle, plainText, seriesColour, themeColour, valueAxis } from "../lib/plot.js";

/** @typedef {import("../lib/chart/lines.js").Line} Line */
/** @typedef {[Partial<import("plotly.js").PlotData>[], Partial<import("plotly.js").Layout>]} Figure */

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const HOURS = Array.from({ length: 24 }, (_, hour) => `${String(hour).padStart(2, "0")}:00`);
const BAR_PIXELS = 30;
const LETTER_PIXELS = 6;
const LONGEST_NAME = 24;

const isNarrow = () => innerWidth < 760;

/** @param {number} slot An hour of the week or, if `hasDays` is false, of the day. */
export const slotName = (slot, hasDays = true) =>
  (hasDays ? `${WEEKDAYS[Math.floor(slot / 24)]} ` : "") + HOURS[slot % 24];

/** @param {Line[]} lines They have one unit. */
const unitOf = ([{ unit }]) => plainText(unit ?? "");

/** @param {string} text */
const label = (text) => plainText(shortened(text, LONGEST_NAME));

/** @param {Line} line */
const hoverValue = (line) => `,.2f} ${unitOf([line]).replaceAll("%{", "% {")}<extra></extra>`;

/** @returns {Partial<import("plotly.js").LayoutAxis>} */
const hourAxis = () => ({
  ...axisStyle(),
  type: "category",
  dtick: isNarrow() ? 6 : 3,
  tickangle: 0,
  fixedrange: true,
});

/**
 * @param {Line[]} lines
 * @returns {Figure}
 */
export function rankingFigure(lines) {
  const places = [...lines.keys()];
  const values = lines.map(({ value }) => value[0]);
  const statuses = lines.map(({ status }) => status?.[0] ?? "measured");
  const names = {
    tickvals: places,
    ticktext: lines.map(({ title }) => label(title)),
    ticks: /** @type {const} */ ("outside"),
    tickcolor: "transparent",
  };
  return [
    [
      {
        type: "bar",
        orientation: "h",
        x: values,
        y: places,
        text: values.map((value, place) => [formatNumber(value), MARKS[statuses[place]]].join(" ").trim()),
        textposition: "outside",
        cliponaxis: false,
        marker: barLook(statuses, seriesColour(0)),
      },
    ],
    {
      xaxis: { ...valueAxis(unitOf(lines)), nticks: isNarrow() ? 2 : 6, tickangle: 0 },
      yaxis: { ...names, autorange: "reversed", automargin: true, fixedrange: true, showgrid: false, zeroline: false },
      height: 60 + BAR_PIXELS * lines.length,
      margin: { l: 24 + LETTER_PIXELS * Math.max(...names.ticktext.map((name) => name.length)), r: 90, t: 4, b: 48 },
      hovermode: false,
    },
  ];
}

/**
 * @param {Line[]} lines
 * @returns {Figure}
 */
export function dayFigure(lines) {
  const traces = lines.map(({ title, value }, index) => ({
    x: HOURS,
    y: value,
    name: label(title),
    hovertemplate: `%{x}: %{y:${hoverValue(lines[index])}`,
    line: { color: seriesColour(index), width: 2 },
  }));
  const legend = { orientation: /** @type {const} */ ("h"), y: 1, yanchor: /** @type {const} */ ("bottom") };
  const margin = { l: 76, r: 20, t: 30, b: 30 };
  return [
    traces,
    { xaxis: hourAxis(), yaxis: valueAxis(unitOf(lines)), showlegend: true, legend, height: 340, margin },
  ];
}

/**
 * @param {Line} line
 * @returns {Figure}
 */
export function weekFigure(line) {
  const z = WEEKDAYS.map((_, day) => line.value.slice(24 * day, 24 * day + 24));
  /** @type {[number, string][]} */
  const colorscale = [
    [0, themeColour("accent-wash")],
    [1, themeColour("accent")],
  ];
  const colorbar = { title: { text: unitOf([line]) }, thickness: 12, outlinewidth: 0 };
  return [
    [
      {
        type: "heatmap",
        x: HOURS,
        y: WEEKDAYS,
        z,
        colorscale,
        colorbar,
        xgap: 1,
        ygap: 1,
        hovertemplate: `%{y} %{x}: %{z:${hoverValue(line)}`,
      },
    ],
    {
      xaxis: { ...hourAxis(), showgrid: false, ticks: "" },
      yaxis: { autorange: "reversed", fixedrange: true, showgrid: false, ticks: "", ...LABEL_GAP },
      height: 300,
      margin: { l: 50, r: 10, t: 8, b: 30 },
    },
  ];
}
