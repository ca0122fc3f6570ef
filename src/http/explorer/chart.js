// The chart card: fetches a subject at the plot's width whenever the range, the statistic or the width changes.

import { apiUrl, getJson } from "./api.js";
import { Card } from "./card.js";
import { button, el, repeat } from "./dom.js";
import { MARGIN, Panels } from "./panels.js";
import { onLookChange } from "./plot.js";
import { isFollowing, nudge, reaching, zone } from "./range.js";
import { STATISTICS, linesOf, seriesRequest, statistic } from "./series.js";
import * as state from "./state.js";
import { formatTime } from "./time.js";

/** @typedef {import("./series.js").Subject} Subject */

const REFRESH_MS = 30_000;
const SEARCHED_PAST = "20y";
const MOVES = [
  { symbol: "←", label: "Earlier", from: -0.5, to: -0.5 },
  { symbol: "−", label: "Zoom out", from: -0.5, to: 0.5 },
  { symbol: "+", label: "Zoom in", from: 0.25, to: -0.25 },
  { symbol: "→", label: "Later", from: 0.5, to: 0.5 },
];

/**
 * The time of a subject's newest row. Only a site has an index of these; elsewhere it is a walk back through the
 * buckets, which is why it waits for a click.
 * @param {Subject} subject
 * @param {AbortSignal} signal
 * @returns {Promise<string | undefined>}
 */
async function newestTime({ path, params, rows }, signal) {
  if (rows === "readings") {
    /** @type {Schemas["Snapshot"]} */
    const { points } = await getJson(apiUrl([...path, "latest"], params), signal);
    const times = points.flatMap((point) => point.ts ?? []);
    return times.sort().at(-1);
  }
  /** @type {[Schemas["Tables"], { rows: Record<string, string>[] }]} */
  const [{ tables }, page] = await Promise.all([
    getJson(apiUrl(["tables"]), signal),
    getJson(apiUrl([...path, rows], { ...params, from: `now-${SEARCHED_PAST}`, limit: "1" }), signal),
  ]);
  const table = tables.find((each) => (rows === "events" ? each.serves === "devices" : each.name === path[1]));
  return page.rows[0]?.[table?.time.name ?? "ts"];
}

export class Chart {
  /** @type {Subject | undefined} */
  #subject;
  #signal;
  #room;
  #panels;

  /**
   * @param {AbortSignal} signal
   * @param {() => number} room The height for the panels; by default, what the window leaves.
   */
  constructor(signal, room = () => Math.min(720, innerHeight - 210)) {
    this.#signal = signal;
    this.#room = room;
    this.#panels = new Panels(signal);
    this.card = new Card("Chart", signal);
    this.card.body.append(this.#panels.root);
    const moves = MOVES.map(({ symbol, label, from, to }) => button(symbol, () => nudge(from, to), label));
    this.card.actions.append(
      el("span", { class: "muted tip" }, "Drag to zoom, shift-drag to pan"),
      el("div", { class: "segments" }, ...moves),
    );
    onLookChange(this.card.root, signal, () => this.#subject && this.show(this.#subject));
    repeat(REFRESH_MS, signal, () => isFollowing() && this.card.refresh());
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
    this.card.show({ ...seriesRequest(subject, width), draw: (answer) => this.#draw(subject, answer) });
  }

  /**
   * @param {Subject} subject
   * @param {Schemas["Trend"] | Schemas["Aggregates"]} answer
   */
  async #draw(subject, answer) {
    const [lines, from, to] = [linesOf(answer), Date.parse(answer.from), Date.parse(answer.to)];
    this.card.title.textContent = "step" in answer ? `${STATISTICS.get(statistic())} per ${answer.step}` : "Readings";
    this.card.subtitle.textContent = `${formatTime(from, zone())} – ${formatTime(to, zone())}`;
    const hasData = lines.some(({ ts, value, ends }) =>
      value.some((each, index) => each !== null && (ends || (ts[index] >= from && ts[index] < to))),
    );
    if (!hasData) {
      const find = button("Go to the latest data", () => this.#goToLatest(subject));
      this.card.tell(answer.hint ?? "There is no data in this range.", find);
    }
    this.card.body.hidden = lines.every(({ value }) => value.every((each) => each === null));
    if (!this.card.body.hidden) await this.#panels.draw(lines, { from, to }, this.#room());
  }

  /** @param {Subject} subject */
  async #goToLatest(subject) {
    const isCurrent = () => subject === this.#subject && !this.#signal.aborted;
    this.card.tell("Looking for the latest data…");
    try {
      const newest = await newestTime(subject, this.#signal);
      if (!isCurrent()) return;
      this.card.tell(newest ? `The latest row is at ${formatTime(Date.parse(newest), zone())}.` : "No data was found.");
      if (newest) state.set(reaching(newest));
    } catch (error) {
      if (isCurrent()) this.card.fail(error, () => this.#goToLatest(subject));
    }
  }
}
