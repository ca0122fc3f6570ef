// Draws lines over one time axis, with a panel for each unit, and a legend that follows the pointer, a finger or the arrow keys.

import { MARKS } from "../cells.js";
import { el } from "../dom.js";
import { formatNumber, shortened, withUnit } from "../format.js";
import { LABEL_GAP, Plot, axisStyle, plainText, seriesColour, valueAxis } from "../plot.js";
import { UNZOOMED, lookCloser, zone, zoomTo } from "../range.js";
import * as state from "../state.js";
import { formatTime, ticks, windowName } from "../time.js";
import { shadesOf, tracesOf } from "./traces.js";

/** @typedef {import("./lines.js").Line} Line */

export const MARGIN = { l: 76, r: 20, t: 0, b: 30 };
const GAP_PIXELS = 22;
const SMALLEST_PANEL_PIXELS = 130;
const TICK_PIXELS = 60;
const LONGEST_TITLE = 44;
/** How many readings or windows each key moves the cursor by. */
const KEY_STEPS = new Map(
  Object.entries({ ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity }),
);

/**
 * The lines of each panel. One without a unit, or with a band, has a panel of its own.
 * @param {Line[]} lines
 */
function byUnit(lines) {
  /** @type {Map<unknown, Line[]>} */
  const panels = new Map();
  for (const line of lines) {
    const key = state.get("axes") === "each" ? line : (line.normal ?? line.unit ?? line);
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
function readout({ ts, value, ends, unit, step, status, isTotal, normal, bad }, time, isLast) {
  const before = ts.findLastIndex((start) => start <= time);
  const isNextNearer = !ends && value[before] !== null && ts[before + 1] - time < time - ts[before];
  const index = before < 0 || isNextNearer ? before + 1 : before;
  if (typeof value[index] !== "number") return ["", "no data"];
  const notes = [
    status && MARKS[status[index]],
    isTotal && isLast && "last bar",
    normal?.model && `expected ${formatNumber(normal.expected[index])}`,
    bad?.ts.includes(ts[index]) && "flagged or rejected",
    step ? windowName(ts[index], step, zone()) : formatTime(ts[index], zone()),
  ];
  return [withUnit(value[index], unit), notes.filter(Boolean).join(" · ")];
}

/**
 * Days, weeks, months and years are named under their middles.
 * @param {Line} line
 * @param {number} most
 */
function windowTicks({ ts, ends, step }, most) {
  if (!ends || !step || !/(d|w|mo|y)$/.test(step)) return undefined;
  const named = [...ts.keys()].filter((window) => window % Math.ceil(ts.length / most) === 0);
  const isOfOneYear = /[dw]$/.test(step) && ts.length <= 62;
  const name = (/** @type {number} */ window) =>
    windowName(ts[window], step, zone()).replace(isOfOneYear ? / \d+$/ : "", "");
  return {
    tickvals: named.map((window) => (ts[window] + ends[window]) / 2),
    ticktext: named.map(name),
    showgrid: false,
  };
}

export class Panels {
  #legend = el("div", { class: "legend" });
  /** @type {number | undefined} The time that the legend reads. */
  #pointed;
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
    const parts = [this.#legend, el("div", {}, this.#plot.element, this.#cursor)];
    this.root = el(
      "div",
      { class: "panels", role: "group", tabindex: "0", "aria-label": "Plot. The arrow keys read its values." },
      ...parts,
    );
    for (const type of /** @type {const} */ (["pointermove", "pointerdown"]))
      this.root.addEventListener(type, (event) => this.#point(this.#timeAt(event.clientX)));
    // A finger leaves as soon as it is lifted, and its value has yet to be read.
    this.root.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#point(undefined));
    this.root.addEventListener("keydown", (event) => this.#press(event));
    this.root.addEventListener("blur", () => (this.#legend.ariaLive = null));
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
        { ...valueAxis(plainText(unit ?? (panels.length > 1 ? shortened(title, 18) : ""))), domain },
      ];
    });
    const traces = panels.flatMap((panel, index) =>
      panel
        .flatMap((line, place) => tracesOf(line, seriesColour(lines.indexOf(line)), { place, count: panel.length }))
        .map((trace) => ({ ...trace, yaxis: `y${suffixes[index]}` })),
    );
    const mostTicks = Math.max(2, Math.floor((this.root.clientWidth - MARGIN.l - MARGIN.r) / TICK_PIXELS));
    const dates = windowTicks(lines[0], Math.ceil(mostTicks * 0.75)) ?? ticks(from, to, mostTicks, zone());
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
      const entry = el(
        "div",
        {},
        el("h3", { title }, shortened(title, LONGEST_TITLE)),
        el("b"),
        el("span", { class: "muted" }),
      );
      entry.style.setProperty("--mark", seriesColour(index));
      return entry;
    });
    this.#legend.replaceChildren(...entries);
    this.#point(this.#pointed);
  }

  #plotWidth() {
    return this.root.clientWidth - MARGIN.l - MARGIN.r;
  }

  /** @param {number} clientX */
  #timeAt(clientX) {
    return (
      this.#from +
      ((clientX - this.root.getBoundingClientRect().left - MARGIN.l) / this.#plotWidth()) * (this.#to - this.#from)
    );
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [move, [{ ts, ends }]] = [KEY_STEPS.get(event.key), this.#lines];
    if (move === undefined) return;
    event.preventDefault();
    const stops = ts
      .map((start, index) => (start + (ends?.[index] ?? start)) / 2)
      .filter((time) => time >= this.#from && time <= this.#to);
    const current = stops.findLastIndex((time) => time <= (this.#pointed ?? Infinity));
    this.#legend.ariaLive = "polite";
    this.#point(stops[Math.max(0, Math.min(stops.length - 1, current + move))]);
  }

  /**
   * Reads each line at a time or, if that is outside the plot, at the end of the range.
   * @param {number | undefined} time
   */
  #point(time) {
    this.#pointed = time !== undefined && time >= this.#from && time <= this.#to ? time : undefined;
    this.#cursor.hidden = this.#pointed === undefined;
    const share = ((this.#pointed ?? 0) - this.#from) / (this.#to - this.#from);
    this.#cursor.style.left = `${MARGIN.l + share * this.#plotWidth()}px`;
    this.#lines.forEach((line, index) => {
      const last = line.ts.findLast((start, at) => start < this.#to && line.value[at] !== null) ?? this.#to;
      const [, value, when] = this.#legend.children[index].children;
      [value.textContent, when.textContent] = readout(line, this.#pointed ?? last, this.#pointed === undefined);
    });
  }
}
