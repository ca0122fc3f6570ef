// The card of states: a band for each series, coloured by the state that held, and its spans as a table.

import { apiUrl } from "../api.js";
import { Card } from "../card.js";
import { lasted, timeButton } from "../cells.js";
import { el } from "../dom.js";
import { onLookChange, seriesColour } from "../plot.js";
import { boundsOf, formatRange, isFollowing, rangeParams, zone } from "../range.js";
import { PagedTable } from "../table.js";
import { formatTime, iso, ticks } from "../time.js";
import { latestDataButton } from "./latest_data.js";
import { titlesOf } from "./lines.js";
import { MARGIN } from "./panels.js";

const TICK_PIXELS = 70;
const MOST_KEYED_STATES = 12;

/** @param {Schemas["Span"]} span */
const stateName = ({ value, mixed }) => (value === null ? "no reading" : `${mixed ? "mostly " : ""}${value}`);

/**
 * @param {HTMLElement} element
 * @param {import("../range.js").Bounds} bounds
 * @param {number} time
 */
function placed(element, { from, to }, time) {
  element.style.left = `${(100 * (time - from)) / (to - from)}%`;
  return element;
}

/**
 * @param {Schemas["Timeline"]} line
 * @param {string} title
 * @param {import("../range.js").Bounds} bounds
 */
function band({ spans }, title, bounds) {
  const states = [...new Set(spans.flatMap(({ value }) => (value === null ? [] : String(value))))].sort();
  const coloured = (/** @type {HTMLElement} */ element, /** @type {string} */ name) => {
    element.style.setProperty("--mark", seriesColour(states.indexOf(name)));
    return element;
  };
  const pieces = spans
    .filter(({ value }) => value !== null)
    .map((span) => {
      const piece = el("div", {
        class: span.mixed ? "mixed" : "",
        title: `${stateName(span)}, from ${formatTime(span.from, zone())}`,
      });
      piece.style.width = `${(100 * (span.to - span.from)) / (bounds.to - bounds.from)}%`;
      return coloured(placed(piece, bounds, span.from), String(span.value));
    });
  const key = states.slice(0, MOST_KEYED_STATES).map((name) => coloured(el("span", { class: "swatch" }, name), name));
  const strip = el(
    "div",
    { class: "band", role: "img", "aria-label": `The states of ${title}, which the table lists` },
    ...pieces,
  );
  return el("div", {}, el("div", { class: "key" }, el("h3", {}, title), ...key), strip);
}

export class Timeline {
  #bands = el("div", { class: "timeline" });
  #table = new PagedTable();
  #again = () => {};
  #signal;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
    this.card = new Card("States", signal);
    this.card.body.append(this.#bands, el("details", {}, el("summary", {}, "Each change"), this.#table.root));
    this.#bands.style.padding = `0 ${MARGIN.r}px 0 ${MARGIN.l}px`;
    onLookChange(this.card.root, signal, () => this.#again());
  }

  /** @param {import("./request.js").Subject | undefined} subject With none, the card goes away. */
  show(subject) {
    this.card.root.hidden = !subject;
    this.#again = () => this.show(subject);
    if (!subject) return this.card.rest("");
    const { path, params, rows, names } = subject;
    const width = Math.max(100, this.card.root.clientWidth - MARGIN.l - MARGIN.r);
    const [inRange, url] = [
      { ...params, ...rangeParams() },
      apiUrl([...path, "states"], { ...params, ...rangeParams(), width: `${width}` }),
    ];
    const draw = (/** @type {Schemas["Timelines"]} */ answer) => {
      this.card.subtitle.textContent = formatRange(answer);
      if (answer.series.some(({ spans }) => spans.some(({ value }) => value !== null)))
        return this.#draw(url, answer, width, rows === "readings");
      this.card.showNothing("There is no data in this range.", latestDataButton(this.card, subject, this.#signal));
    };
    this.card.show({
      url,
      file: { path: [...path, rows], params: { ...inRange, order: "asc" }, isRaw: true, names },
      isLive: isFollowing(),
      draw,
    });
  }

  /**
   * @param {string} url
   * @param {Schemas["Timelines"]} answer
   * @param {number} width
   * @param {boolean} hasTitles
   */
  #draw(url, answer, width, hasTitles) {
    const [bounds, { series }] = [boundsOf(answer), answer];
    const titles = hasTitles ? titlesOf(series) : series.map(({ name }) => name.split(":").at(-1) ?? name);
    const { tickvals, ticktext } = ticks(bounds.from, bounds.to, Math.max(2, Math.floor(width / TICK_PIXELS)), zone());
    const labels = tickvals.flatMap((time, index) =>
      time < bounds.from || time > bounds.to ? [] : placed(el("span", {}, ticktext[index]), bounds, time),
    );
    this.#bands.replaceChildren(
      ...series.map((line, index) => band(line, titles[index], bounds)),
      el("div", { class: "ticks muted" }, ...labels),
    );
    const changes = series.flatMap(({ spans }, index) => spans.map((span) => ({ ...span, title: titles[index] })));
    this.#table.show(
      url,
      [
        ["Start", ({ from, to }) => timeButton(iso(from), iso(to))],
        ["Of", ({ title }) => title, true],
        ["State", stateName, true],
        ["Lasted", ({ from, to }) => lasted(to - from, from === bounds.from || to === bounds.to)],
      ],
      changes.sort((a, b) => b.from - a.from),
    );
  }
}
