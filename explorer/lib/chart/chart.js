// The chart card: fetches a subject at the plot's width whenever the range, the statistic or the width changes.

import { Card } from "../card.js";
import { choiceField, shownWhile, textField } from "../controls.js";
import { button, el } from "../dom.js";
import { onLookChange } from "../plot.js";
import { formatRange, isFollowing, lookCloser, nudge, zone, zoomTo } from "../range.js";
import { formatTime } from "../time.js";
import { anomalyTable, expectedRows, partInView } from "./anomalies.js";
import { latestDataButton } from "./latest_data.js";
import { MARGIN, Panels } from "./panels.js";
import * as series from "./series.js";

/** @typedef {import("./series.js").Subject} Subject */

const MOVES = [
  { symbol: "←", label: "Earlier", from: -0.5, to: -0.5 },
  { symbol: "−", label: "Zoom out", from: -0.5, to: 0.5 },
  { symbol: "+", label: "Zoom in", from: 0.25, to: -0.25, isCloser: true },
  { symbol: "→", label: "Later", from: 0.5, to: 0.5 },
];

/**
 * What the marks on a chart mean.
 * @param {series.Line[]} lines
 * @param {string} [whyNoMarks] Why bad readings are not marked, if they are not.
 */
export function keyTo(lines, whyNoMarks) {
  const hasPart = lines.some(({ isPart, value }) => isPart?.some((part, index) => part && value[index] !== null));
  const remarks = [
    hasPart && "A hatched or dotted window is only a part of its period.",
    lines.some(({ bad }) => bad?.ts.length) && "× marks a reading whose quality code is not 0.",
    whyNoMarks && `Readings of bad quality are not marked, since ${whyNoMarks}.`,
  ];
  return el("p", { class: "remark muted" }, remarks.filter(Boolean).join(" "));
}

/** @param {Schemas["Expected"]} answer */
function keyToBand({ from, series }) {
  const text =
    `The dotted line is what was expected, from the hours before ${formatTime(Date.parse(from), zone())}. ` +
    "The band is meant to hold 99% of ordinary hours, and anomalies are shaded.";
  return el("p", { class: "remark muted" }, series.some(({ model }) => model) ? text : "");
}

export class Chart {
  /** @type {Subject | undefined} */
  #subject;
  #below = el("div");
  #signal;
  #room;
  #panels;

  /**
   * @param {AbortSignal} signal
   * @param {() => number} room The height for the panels; by default, what the window leaves.
   */
  constructor(signal, room = () => Math.min(720, innerHeight - (series.isExpected() ? 370 : 260))) {
    this.#signal = signal;
    this.#room = room;
    this.#panels = new Panels(signal);
    this.card = new Card("Chart", signal);
    this.card.body.append(this.#panels.root, this.#below);
    const hasWindows = () => series.statistic() && !series.isExpected();
    const moves = MOVES.map(({ symbol, label, from, to, isCloser }) =>
      button(symbol, () => nudge(from, to, isCloser && series.isExpected() ? lookCloser : zoomTo), label),
    );
    this.card.actions.append(
      choiceField("Statistic", "stat", series.CHARTED, signal),
      shownWhile(choiceField("Window", "step", series.WINDOWS, signal), hasWindows, signal),
      shownWhile(textField("Driver", "driver", "such as ROOF.TEMP", signal), series.isExpected, signal),
      el("div", { class: "segments" }, ...moves),
    );
    onLookChange(this.card.root, signal, () => this.#subject && this.show(this.#subject));
  }

  /** @param {string} text */
  rest(text) {
    this.#subject = undefined;
    this.card.title.textContent = "Chart";
    this.card.actions.hidden = true;
    this.card.rest(text);
  }

  /** @param {Subject} subject */
  show(subject) {
    this.#subject = subject;
    this.card.actions.hidden = false;
    const width = Math.max(100, this.card.root.clientWidth - MARGIN.l - MARGIN.r);
    const request = series.seriesRequest(subject, width);
    this.card.show({ ...request, isLive: isFollowing(), draw: (answer, bad) => this.#draw(subject, answer, bad) });
  }

  /**
   * @param {Subject} subject
   * @param {Schemas["Trend"] | Schemas["Aggregates"] | Schemas["Expected"]} whole
   * @param {Schemas["Trend"] | null | undefined} bad
   */
  async #draw(subject, whole, bad) {
    const answer = series.isExpected() ? partInView(/** @type {Schemas["Expected"]} */ (whole)) : whole;
    // A vehicle's title is its name, which would not tell its fields apart.
    if (subject.rows !== "readings") for (const line of answer.series) delete line.title;
    const [lines, from, to] = [series.linesOf(answer, bad), Date.parse(answer.from), Date.parse(answer.to)];
    const step = "step" in answer ? answer.step : series.isExpected() && "1h";
    this.card.title.textContent = series.statisticName(series.statistic()) + (step ? ` per ${step}` : "");
    this.card.subtitle.textContent = formatRange(answer);
    const isInRange = (/** @type {series.Line} */ { ts, value, ends, normal }) =>
      normal?.model || value.some((each, index) => each !== null && (ends || (ts[index] >= from && ts[index] < to)));
    if (!lines.some(isInRange)) {
      return this.card.showNothing(
        "There is no data in this range.",
        latestDataButton(this.card, subject, this.#signal),
      );
    }
    if (series.isExpected()) {
      const expected = /** @type {Schemas["Expected"]} */ (answer);
      this.#below.replaceChildren(keyToBand(/** @type {Schemas["Expected"]} */ (whole)), anomalyTable(expected));
      this.card.footer.offerRows("expected", () => expectedRows(expected));
    } else {
      const why = bad === null ? "they could not be fetched" : `the range is over ${series.MARKED_DAYS} days`;
      this.#below.replaceChildren(keyTo(lines, !step && subject.hasQuality && !bad ? why : undefined));
    }
    await this.#panels.draw(lines, { from, to }, this.#room());
  }
}
