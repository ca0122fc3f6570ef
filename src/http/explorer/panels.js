// Draws each line in a panel of its own scale, over one time axis, with a readout that follows the pointer.

import { el } from "./dom.js";
import { formatNumber } from "./format.js";
import { Plot, axisStyle, seriesColour } from "./plot.js";
import { UNZOOMED, zone, zoomTo } from "./range.js";
import * as state from "./state.js";
import { formatTime, ticks } from "./time.js";

/** @typedef {import("./series.js").Line} Line */

export const MARGIN = { l: 70, r: 20, t: 0, b: 30 };
const HEADING_PIXELS = 32;
const SMALLEST_PANEL_PIXELS = 130;
const TICK_PIXELS = 60;

/**
 * @param {Line} line
 * @param {string} color
 * @returns {Partial<import("plotly.js").PlotData>[]}
 */
function tracesOf({ ts, value, ends, isTotal }, color) {
  const stroke = { mode: /** @type {const} */ ("lines"), line: { color, width: 1.5 } };
  if (ends && isTotal) {
    const x = ts.map((start, index) => (start + ends[index]) / 2);
    const width = ts.map((start, index) => (ends[index] - start) * 0.85);
    return [{ type: "bar", x, y: value, width, marker: { color } }];
  }
  if (ends) {
    return [{ ...stroke, x: ts.flatMap((start, index) => [start, ends[index]]), y: value.flatMap((y) => [y, y]) }];
  }
  // A reading with a gap on both sides has no line to be part of.
  const lone = [...ts.keys()].filter((index) => (value[index - 1] ?? value[index + 1] ?? null) === null);
  return [
    { ...stroke, x: ts, y: value },
    { mode: "markers", x: lone.map((index) => ts[index]), y: lone.map((index) => value[index]), marker: { color } },
  ];
}

/**
 * The window that holds `time`, or the reading nearest to it, as text.
 * @param {Line} line
 * @param {number} time
 */
function readout({ ts, value, ends }, time) {
  const before = ts.findLastIndex((start) => start <= time);
  const isNextNearer = !ends && value[before] !== null && ts[before + 1] - time < time - ts[before];
  const index = before < 0 || isNextNearer ? before + 1 : before;
  if (typeof value[index] !== "number") return ["", "no data"];
  return [formatNumber(value[index]), (ends ? "from " : "") + formatTime(ts[index], zone())];
}

export class Panels {
  #headings = el("div", { class: "headings" });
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
        if (from !== undefined || to !== undefined) zoomTo(from ?? this.#from, to ?? this.#to);
      });
    });
    this.root = el("div", { class: "panels" }, this.#plot.element, this.#headings, this.#cursor);
    this.root.addEventListener("pointermove", (event) => this.#point(event.clientX));
    this.root.addEventListener("pointerleave", () => this.#point(-Infinity));
  }

  /**
   * @param {Line[]} lines
   * @param {{ from: number, to: number }} range
   * @param {number} room The height to fill, which many panels overflow.
   */
  async draw(lines, { from, to }, room) {
    [this.#lines, this.#from, this.#to] = [lines, from, to];
    const panel = Math.max(SMALLEST_PANEL_PIXELS, Math.floor((room - MARGIN.b) / lines.length));
    const total = panel * lines.length;
    const suffixes = lines.map((_, index) => (index ? String(index + 1) : ""));
    const yAxes = suffixes.map((suffix, index) => {
      const domain = [1 - ((index + 1) * panel) / total, 1 - (index * panel + HEADING_PIXELS) / total];
      const numbers = { nticks: 6, exponentformat: "none", separatethousands: true };
      return [`yaxis${suffix}`, { ...axisStyle(), ...numbers, domain, fixedrange: true, ticklabelstandoff: 4 }];
    });
    const mostTicks = Math.max(2, Math.floor((this.root.clientWidth - MARGIN.l - MARGIN.r) / TICK_PIXELS));
    const xaxis = { ...axisStyle(), ...ticks(from, to, mostTicks, zone()), range: [from, to], ticklabelstandoff: 6 };
    await this.#plot.draw(
      lines.flatMap((line, index) =>
        tracesOf(line, seriesColour(index)).map((trace) => ({ ...trace, yaxis: `y${suffixes[index]}` })),
      ),
      {
        ...Object.fromEntries(yAxes),
        xaxis: { ...xaxis, tickangle: 0, anchor: `y${suffixes.at(-1)}` },
        height: total + MARGIN.b,
        margin: MARGIN,
        hovermode: false,
      },
      { doubleClick: false },
    );
    if (lines !== this.#lines) return;
    this.#headings.replaceChildren(
      ...lines.map(({ name }, index) => {
        const heading = el("div", {}, el("h3", {}, name), el("b"), el("span", { class: "muted" }));
        heading.style.top = `${index * panel}px`;
        heading.style.setProperty("--mark", seriesColour(index));
        return heading;
      }),
    );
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
      const [, value, time] = this.#headings.children[index]?.children ?? [];
      const pointed = this.#from + share * (this.#to - this.#from);
      if (value) [value.textContent, time.textContent] = readout(line, isInside ? pointed : last);
    });
  }
}
