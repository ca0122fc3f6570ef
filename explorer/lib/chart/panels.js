// Draws lines over one time axis, with a panel for each unit, and a legend that follows the pointer.

import { el } from "../dom.js";
import { formatNumber, withUnit } from "../format.js";
import { LABEL_GAP, Plot, axisStyle, plainText, seriesColour, valueAxis } from "../plot.js";
import { UNZOOMED, lookCloser, zone, zoomTo } from "../range.js";
import * as state from "../state.js";
import { DAY, formatTime, ticks } from "../time.js";
import { shadesOf, tracesOf } from "./traces.js";

/** @typedef {import("./series.js").Line} Line */

export const MARGIN = { l: 76, r: 20, t: 0, b: 30 };
const GAP_PIXELS = 22;
const SMALLEST_PANEL_PIXELS = 130;
const TICK_PIXELS = 60;

/**
 * The lines of each panel. One without a unit, or with a band, has a panel of its own.
 * @param {Line[]} lines
 */
function byUnit(lines) {
  /** @type {Map<unknown, Line[]>} */
  const panels = new Map();
  for (const line of lines) {
    const key = line.normal ?? line.unit ?? line;
    panels.set(key, [...(panels.get(key) ?? []), line]);
  }
  return [...panels.values()];
}

/**
 * The window that holds `time`, or the reading nearest to it: its value and its time, as text.
 * @param {Line} line
 * @param {number} time
 * @param {boolean} isLast A total that nobody points at could be taken for that of the whole range.
 */
function readout({ ts, value, ends, unit, isPart, isTotal, normal, bad }, time, isLast) {
  const before = ts.findLastIndex((start) => start <= time);
  const isNextNearer = !ends && value[before] !== null && ts[before + 1] - time < time - ts[before];
  const index = before < 0 || isNextNearer ? before + 1 : before;
  if (typeof value[index] !== "number") return ["", "no data"];
  const notes = [
    isTotal && isLast && "last bar",
    (ends ? "from " : "") + formatTime(ts[index], zone()),
    isPart?.[index] && "part of the period",
    normal?.model && `expected ${formatNumber(normal.expected[index])}`,
    bad?.ts.includes(ts[index]) && "bad quality",
  ];
  return [withUnit(value[index], unit), notes.filter(Boolean).join(" · ")];
}

/**
 * A date names the bar that starts then, so it goes under the middle of that bar.
 * @param {ReturnType<typeof ticks>} axis
 * @param {Line} line
 */
function underBars(axis, { ts, ends, isTotal }) {
  // A day on which the clocks go forward is shorter.
  if (!ends || !isTotal || ends[0] - ts[0] < DAY / 2) return axis;
  const windows = axis.tickvals.map((tick) => ts.indexOf(tick));
  const isBetweenBars = axis.tickvals.some((tick, at) => windows[at] < 0 && tick > ts[0] && tick < ends[ts.length - 1]);
  if (isBetweenBars) return axis;
  const tickvals = windows.filter((window) => window >= 0).map((window) => (ts[window] + ends[window]) / 2);
  return { tickvals, ticktext: axis.ticktext.filter((_, at) => windows[at] >= 0), showgrid: false };
}

export class Panels {
  #legend = el("div", { class: "legend" });
  #cursor = el("div", { class: "cursor", hidden: "" });
  /** @type {Line[]} */
  #lines = [];
  #from = 0;
  #to = 0;
  #plot;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#plot = new Plot(signal, (figure) => {
      figure.on("plotly_doubleclick", () => state.set(UNZOOMED));
      figure.on("plotly_relayout", (change) => {
        const [from, to] = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
        const zoom = this.#lines.some(({ normal }) => normal?.model) ? lookCloser : zoomTo;
        if (from !== undefined || to !== undefined) zoom(from ?? this.#from, to ?? this.#to);
      });
    });
    this.root = el("div", { class: "panels" }, this.#legend, el("div", {}, this.#plot.element, this.#cursor));
    this.root.addEventListener("pointermove", (event) => this.#point(event.clientX));
    this.root.addEventListener("pointerleave", () => this.#point(-Infinity));
  }

  /**
   * @param {Line[]} lines
   * @param {{ from: number, to: number }} range
   * @param {number} room The height to fill, which many panels overflow.
   */
  async draw(lines, range, room) {
    // Every window is shown whole, so that a part of one looks like a part.
    const { ts, ends } = lines[0];
    const [from, to] = ends ? [ts[0], ends.at(-1) ?? range.to] : [range.from, range.to];
    [this.#lines, this.#from, this.#to] = [lines, from, to];
    this.#drawLegend();
    const panels = byUnit(lines);
    const height = Math.max(
      SMALLEST_PANEL_PIXELS,
      Math.floor((room - this.#legend.clientHeight - MARGIN.b) / panels.length),
    );
    const total = height * panels.length;
    const suffixes = panels.map((_, index) => (index ? String(index + 1) : ""));
    const yAxes = panels.map(([{ unit, title }], index) => {
      const domain = [1 - ((index + 1) * height) / total, 1 - (index * height + GAP_PIXELS) / total];
      return [
        `yaxis${suffixes[index]}`,
        { ...valueAxis(plainText(unit ?? (panels.length > 1 ? title.slice(-18) : ""))), domain },
      ];
    });
    const traces = panels.flatMap((panel, index) =>
      panel
        .flatMap((line, place) => tracesOf(line, seriesColour(lines.indexOf(line)), { place, count: panel.length }))
        .map((trace) => ({ ...trace, yaxis: `y${suffixes[index]}` })),
    );
    const mostTicks = Math.max(2, Math.floor((this.root.clientWidth - MARGIN.l - MARGIN.r) / TICK_PIXELS));
    const dates = underBars(ticks(from, to, mostTicks, zone()), lines[0]);
    const xaxis = { ...axisStyle(), ...dates, range: [from, to], ...LABEL_GAP };
    const layout = {
      ...Object.fromEntries(yAxes),
      xaxis: { ...xaxis, tickangle: 0, anchor: `y${suffixes.at(-1)}` },
      shapes: panels.flatMap(([line], index) => shadesOf(line, `y${suffixes[index]}`)),
      height: total + MARGIN.b,
      margin: MARGIN,
    };
    await this.#plot.draw(traces, { ...layout, barmode: "overlay", hovermode: false }, { doubleClick: false });
  }

  #drawLegend() {
    const entries = this.#lines.map(({ title }, index) => {
      const entry = el("div", {}, el("h3", {}, title), el("b"), el("span", { class: "muted" }));
      entry.style.setProperty("--mark", seriesColour(index));
      return entry;
    });
    this.#legend.replaceChildren(...entries);
    this.#point(-Infinity);
  }

  /**
   * Reads each line at the pointer or, if that is outside the plot, at the end of the range.
   * @param {number} clientX
   */
  #point(clientX) {
    const { left, width } = this.root.getBoundingClientRect();
    const share = (clientX - left - MARGIN.l) / (width - MARGIN.l - MARGIN.r);
    const isInside = share >= 0 && share <= 1;
    this.#cursor.hidden = !isInside;
    if (isInside) this.#cursor.style.left = `${clientX - left}px`;
    this.#lines.forEach((line, index) => {
      const last = line.ts.findLast((time, at) => time < this.#to && line.value[at] !== null) ?? this.#to;
      const [, value, time] = this.#legend.children[index].children;
      const pointed = this.#from + share * (this.#to - this.#from);
      [value.textContent, time.textContent] = readout(line, isInside ? pointed : last, !isInside);
    });
  }
}
