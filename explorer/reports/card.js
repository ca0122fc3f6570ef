// The card of a report: its figure, and its numbers as a table.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { marked } from "../lib/cells.js";
import { figureName, keyTo } from "../lib/chart/chart.js";
import { latestDataButton } from "../lib/chart/latest_data.js";
import { statisticLines } from "../lib/chart/lines.js";
import { Panels } from "../lib/chart/panels.js";
import { statisticName } from "../lib/chart/statistics.js";
import { el } from "../lib/dom.js";
import { withUnit } from "../lib/format.js";
import { Plot, onLookChange } from "../lib/plot.js";
import { boundsOf, formatRange, isFollowing, zone } from "../lib/range.js";
import * as state from "../lib/state.js";
import { PagedTable, sortedBy } from "../lib/table.js";
import { windowName } from "../lib/time.js";
import { dayFigure, rankingFigure, slotName, weekFigure } from "./figures.js";
import {
  PERIODS,
  REPORTS,
  hoursName,
  isFolded,
  period,
  pointParams,
  report,
  reportParams,
  statistic,
} from "./request.js";

/** @typedef {import("../lib/chart/lines.js").Line} Line */

/** More lines than there are colours cannot be told apart. The table has them all. */
const MOST_DRAWN = 8;
const FIGURE_PIXELS = 360;

/** @param {Line} line */
const heading = ({ title, unit }) => (unit ? `${title} (${unit})` : title);

/** @param {Schemas["Aggregates"]} [answer] */
function titleOf(answer) {
  const kind = REPORTS.find(([name]) => name === report())?.[1] ?? "";
  const periodName = PERIODS.find(([name]) => name === period())?.[1].toLowerCase() ?? period();
  const figure = figureName(statistic(), answer?.series ?? []) + (state.get("per") ? ` per ${state.get("per")}` : "");
  const hourly = statistic() === "auto" ? kind : `${kind}: each hour's ${statisticName(statistic()).toLowerCase()}`;
  const title = { periods: `${figure} by ${periodName}`, ranking: `${figure}: ranking` }[report()] ?? hourly;
  return [title, hoursName()].filter(Boolean).join(", ");
}

/** @param {Line} line One of slots. */
function peakOf({ title, unit, value }) {
  const peak = value.reduce(
    (/** @type {number} */ best, each, slot) => ((each ?? -Infinity) > (value[best] ?? -Infinity) ? slot : best),
    0,
  );
  return value[peak] === null
    ? ""
    : `${title} peaks at ${slotName(peak, report() === "week")}, with ${withUnit(value[peak], unit)}.`;
}

export class ReportCard {
  #table = new PagedTable();
  #remark = el("div");
  #again = () => {};
  #signal;
  #panels;
  #plot;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
    this.#panels = new Panels(signal);
    this.#plot = new Plot(signal, () => {});
    this.card = new Card("Report", signal, 5 * 60_000);
    this.card.body.append(this.#panels.root, this.#plot.element, this.#remark, this.#table.root);
    onLookChange(this.card.root, signal, () => this.#again());
  }

  /** @param {string} site */
  show(site) {
    const [path, params] = [["sites", site, "aggregates"], reportParams()];
    const url = apiUrl(path, params);
    this.card.title.textContent = titleOf();
    this.#again = () => this.show(site);
    const draw = async (/** @type {Schemas["Aggregates"]} */ answer) => {
      const lines = statisticLines(answer, params.agg, params.compare);
      [this.card.title.textContent, this.card.subtitle.textContent] = [titleOf(answer), formatRange(answer)];
      if (lines.some(({ value }) => value.some((each) => each !== null))) return this.#draw(url, answer, lines);
      const subject = { path: ["sites", site], params: pointParams(), rows: /** @type {const} */ ("readings") };
      this.card.showNothing("There is no data in this range.", latestDataButton(this.card, subject, this.#signal));
    };
    this.card.show({ url, file: { path, params }, isLive: isFollowing(), draw });
  }

  /**
   * @param {string} url
   * @param {Schemas["Aggregates"]} answer
   * @param {Line[]} lines
   */
  async #draw(url, answer, lines) {
    const kind = report();
    // Only the figure of periods has an axis for each unit.
    const comparable = lines.filter(({ unit }) => kind === "periods" || unit === lines[0].unit);
    const drawn = comparable.slice(0, { ranking: Infinity, week: 1 }[kind] ?? MOST_DRAWN);
    const shown = kind === "week" ? drawn[0].title : `${drawn.length} of the ${lines.length} in the table`;
    const cut = `The figure shows only ${shown}. Choose fewer points or one unit, or group them.`;
    this.#remark.replaceChildren(
      el("p", { class: "remark" }, isFolded() ? drawn.map(peakOf).join(" ") : ""),
      keyTo(lines),
      el("p", { class: "remark muted" }, drawn.length < lines.length ? cut : ""),
    );
    this.#panels.root.hidden = kind !== "periods";
    this.#plot.element.hidden = kind === "periods";
    if (kind === "ranking") {
      this.#table.show(
        url,
        [
          ["Name", ({ title }) => title, true],
          ["Value", ({ value, status }) => marked(value[0], status?.[0])],
          ["Unit", ({ unit }) => unit ?? ""],
        ],
        lines,
      );
      return this.#plot.draw(...rankingFigure(drawn));
    }
    const nameOf = (/** @type {number} */ window) =>
      isFolded() ? slotName(window, kind === "week") : windowName(lines[0].ts[window], answer.step, zone());
    /** @type {import("../lib/table.js").Column<number>[]} */
    const columns = lines.map((line) => [heading(line), (window) => marked(line.value[window], line.status?.[window])]);
    this.#table.show(
      url,
      [[isFolded() ? "Hour" : "Period", (window) => sortedBy(el("span", {}, nameOf(window)), window)], ...columns],
      [...lines[0].value.keys()],
    );
    if (isFolded()) return this.#plot.draw(...(kind === "day" ? dayFigure(drawn) : weekFigure(drawn[0])));
    return this.#panels.draw(drawn, boundsOf(answer), FIGURE_PIXELS);
  }
}
