// The chart card: fetches a subject at the plot's width whenever the range, the statistic or the width changes.

import { Card } from "../card.js";
import { choiceField, openChoiceField, shownWhile } from "../controls.js";
import { button, el } from "../dom.js";
import { onLookChange } from "../plot.js";
import { boundsOf, formatRange, isFollowing, lookCloser, nudge, zone, zoomTo } from "../range.js";
import { formatTime, iso } from "../time.js";
import { anomalyTable, partInView } from "./anomalies.js";
import { latestDataButton } from "./latest_data.js";
import { expectedLines, statisticLines, trendLines } from "./lines.js";
import { MARGIN, Panels } from "./panels.js";
import { MARKED_DAYS, WINDOWS, chartRequest, isExpected, statistic } from "./request.js";
import { CHARTED, statisticFields, statisticName } from "./statistics.js";

/** @typedef {import("./request.js").Subject} Subject */
/** @typedef {import("./lines.js").Line} Line */
/** @typedef {Schemas["Trend"] | Schemas["Aggregates"] | Schemas["Expected"]} Answer */

const MOVES = [
  { symbol: "←", label: "Earlier", from: -0.5, to: -0.5 },
  { symbol: "−", label: "Zoom out", from: -0.5, to: 0.5 },
  { symbol: "+", label: "Zoom in", from: 0.25, to: -0.25, isCloser: true },
  { symbol: "→", label: "Later", from: 0.5, to: 0.5 },
];
const AXES = [
  ["", "One for each unit"],
  ["each", "One for each line"],
];

/**
 * What the marks on a chart mean.
 * @param {Line[]} lines
 * @param {string} [whyNoMarks] Why flagged readings are not marked, if they are not.
 */
export function keyTo(lines, whyNoMarks) {
  const has = (/** @type {Schemas["Status"]} */ wanted) =>
    lines.some(({ status, value }) => status?.some((each, index) => each === wanted && value[index] !== null));
  const remarks = [
    has("partial") && "A part, which is hatched or dotted, lacks some of its period or of its readings.",
    has("estimated") &&
      "An estimated figure, which is speckled or dashed, rests on a long step or on doubtful readings.",
    lines.some(({ bad }) => bad?.ts.length) && "× marks a reading that is flagged, or was rejected as false.",
    whyNoMarks && `Flagged readings are not marked, since ${whyNoMarks}.`,
  ];
  return el("p", { class: "remark muted" }, remarks.filter(Boolean).join(" "));
}

/**
 * The name of a statistic, or of what `auto` stands for in an answer.
 * @param {string} agg
 * @param {{ auto_statistic?: string }[]} series
 */
export function figureName(agg, series) {
  const names = new Set(series.map((line) => statisticName(line.auto_statistic ?? agg)));
  return [...names].map((name, place) => (place ? name.toLowerCase() : name)).join(" and ") || statisticName(agg);
}

/** @param {Schemas["Expected"]} answer */
function keyToBand({ from, series }) {
  const text =
    `The dotted line is what was expected, from the hours before ${formatTime(Date.parse(from), zone())}. ` +
    "The band is meant to hold 99% of ordinary hours, and anomalies are shaded.";
  return el("p", { class: "remark muted" }, series.some(({ model }) => model) ? text : "");
}

/** The height that the window leaves for the panels of its only chart. */
export const usualRoom = () => Math.min(720, innerHeight - (isExpected() ? 440 : 330));

export class Chart {
  /** @type {Subject | undefined} */
  #subject;
  /** @type {import("../range.js").Bounds | undefined} */
  #bounds;
  /** @type {Schemas["Trend"] | undefined} The readings on show. */
  #trend;
  #below = el("div");
  #signal;
  #room;
  #panels;

  /**
   * @param {AbortSignal} signal
   * @param {HTMLElement} driverField
   * @param {() => number} room The height for the panels.
   */
  constructor(signal, driverField, room) {
    this.#signal = signal;
    this.#room = room;
    this.#panels = new Panels(signal);
    this.card = new Card("Chart", signal);
    this.card.root.classList.add("chart");
    this.card.body.append(this.#panels.root, this.#below);
    const moves = MOVES.map(({ symbol, label, from, to, isCloser }) =>
      button(
        symbol,
        () => this.#bounds && nudge(this.#bounds, from, to, isCloser && isExpected() ? lookCloser : zoomTo),
        label,
      ),
    );
    this.card.actions.append(
      el("div", { class: "segments" }, ...moves),
      ...statisticFields(CHARTED, signal),
      shownWhile(openChoiceField("Window", "step", WINDOWS, signal), () => statistic() && !isExpected(), signal),
      shownWhile(driverField, isExpected, signal),
      shownWhile(choiceField("Axes", "axes", AXES, signal), () => !isExpected(), signal),
    );
    onLookChange(this.card.root, signal, () => this.#subject && this.show(this.#subject));
  }

  /** @param {string} text */
  rest(text) {
    this.#subject = this.#trend = undefined;
    this.card.title.textContent = "Chart";
    this.card.actions.hidden = true;
    this.card.rest(text);
  }

  /** @param {Subject} subject */
  show(subject) {
    [this.#subject, this.#trend] = [subject, undefined];
    this.card.actions.hidden = false;
    const width = Math.max(100, this.card.root.clientWidth - MARGIN.l - MARGIN.r);
    const request = chartRequest(subject, width);
    this.card.show({
      ...request,
      isLive: isFollowing(),
      draw: (answer, doubts) => this.#draw(subject, answer, doubts),
    });
  }

  /**
   * Adds new readings to a live chart of readings.
   * @param {(line: string) => [time: string | null, value: unknown][]} readingsOf
   */
  append(readingsOf) {
    const trend = this.#trend;
    if (!trend || !isFollowing()) return;
    let newest = 0;
    for (const line of trend.series) {
      for (const [text, value] of readingsOf(line.name)) {
        const time = Date.parse(text ?? "");
        if (typeof value !== "number" || !(time > (line.ts.at(-1) ?? 0))) continue;
        line.ts.push(time);
        line.value.push(value);
        newest = Math.max(newest, time);
      }
    }
    if (newest === 0 || document.querySelector(".dragcover")) return;
    trend.to = iso(Math.max(newest + 1, Date.parse(trend.to)));
    this.card.redraw();
  }

  /**
   * @param {Subject} subject
   * @param {Answer} whole
   * @param {import("./lines.js").Doubts} [doubts]
   */
  async #draw(subject, whole, doubts = {}) {
    // A vehicle's title is its name, which would not tell its fields apart.
    if (subject.rows !== "readings") for (const line of whole.series) line.title = line.name.split(":").at(-1);
    const answer = "step" in whole || "step_ms" in whole ? whole : partInView(whole);
    const lines = this.#explain(subject, whole, answer, doubts);
    for (const line of lines) line.unit ??= statistic() ? undefined : subject.units?.get(line.title);
    const { from, to } = (this.#bounds = boundsOf(answer));
    this.card.subtitle.textContent = formatRange(answer);
    const isInRange = (/** @type {Line} */ { ts, value, ends, normal }) =>
      normal?.model || value.some((each, index) => each !== null && (ends || (ts[index] >= from && ts[index] < to)));
    if (lines.some(isInRange)) return this.#panels.draw(lines, { from, to }, this.#room());
    // A statistic may have no value for another cause, which its notes then give.
    const lacksData = !answer.notes || answer.notes.some(({ code }) => code.startsWith("no_"));
    this.card.showNothing(
      "There is no data in this range.",
      ...(lacksData ? [latestDataButton(this.card, subject, this.#signal)] : []),
    );
  }

  /**
   * Writes the title and the key of an answer, and returns its lines.
   * @param {Subject} subject
   * @param {Answer} whole
   * @param {Answer} answer Its part in view.
   * @param {import("./lines.js").Doubts} doubts
   */
  #explain(subject, whole, answer, doubts) {
    if ("step" in answer) {
      const lines = statisticLines(answer, statistic());
      this.card.title.textContent = `${figureName(statistic(), answer.series)} per ${answer.step}`;
      this.#below.replaceChildren(keyTo(lines));
      return lines;
    }
    if ("step_ms" in answer) {
      const lines = trendLines(answer, doubts);
      const why = doubts.flagged === null ? "they could not be fetched" : `the range is over ${MARKED_DAYS} days`;
      [this.#trend, this.card.title.textContent] = [answer, "Readings"];
      this.#below.replaceChildren(keyTo(lines, subject.hasQuality && !doubts.flagged ? why : undefined));
      return lines;
    }
    this.card.title.textContent = `${statisticName(statistic())} per 1h`;
    this.#below.replaceChildren(keyToBand(/** @type {Schemas["Expected"]} */ (whole)), anomalyTable(answer));
    return expectedLines(answer);
  }
}
