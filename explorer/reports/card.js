// The card of a report: its figure, and its numbers as a table.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { keyTo } from "../lib/chart/chart.js";
import { latestDataButton } from "../lib/chart/latest_data.js";
import { Panels } from "../lib/chart/panels.js";
import { statisticLines, statisticName } from "../lib/chart/series.js";
import { csvUrl } from "../lib/csv.js";
import { el } from "../lib/dom.js";
import { Plot, onLookChange } from "../lib/plot.js";
import { formatRange, isFollowing, zone } from "../lib/range.js";
import { PagedTable } from "../lib/table.js";
import { clockParts } from "../lib/time.js";
import { dayFigure, rankingFigure, slotName, weekFigure } from "./figures.js";
import { PERIODS, REPORTS, pointParams, report, reportParams } from "./request.js";

/** @typedef {import("../lib/chart/series.js").Line} Line */

/** More lines than there are colours cannot be told apart. The table has them all. */
const MOST_DRAWN = 8;
const FIGURE_PIXELS = 360;

/**
 * @param {Line} line
 * @param {number} window
 * @param {string} step
 */
function periodName({ ts, isPart }, window, step) {
  const { year, month, day } = clockParts(ts[window], zone());
  const name = { "1y": `${year}`, "1mo": `${month} ${year}` }[step] ?? `${day} ${year}`;
  return isPart?.[window] ? `${name} (part)` : name;
}

/** @param {Line} line */
const heading = ({ title, unit }) => (unit ? `${title} (${unit})` : title);

const METER_ADVICE = "The mean only grows. For a meter that counts up, set Statistic to Meter increase.";

/** @param {Line} line One without a unit is not in the catalog, which would say what it is. */
function mayBeMeter({ unit, value }) {
  const known = value.flatMap((each) => each ?? []);
  return !unit && known.length >= 4 && known.every((each, index) => index === 0 || each > known[index - 1]);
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

  /**
   * @param {string} site
   * @param {string} agg
   */
  show(site, agg) {
    const [path, params] = [["sites", site, "aggregates"], reportParams(agg)];
    const url = apiUrl(path, params);
    const period = PERIODS.find(([step]) => step === params.step)?.[1].toLowerCase();
    const kind = REPORTS.find(([name]) => name === report())?.[1].toLowerCase();
    this.card.title.textContent = statisticName(agg) + (period ? ` by ${period}` : `: ${kind}`);
    this.#again = () => this.show(site, agg);
    const draw = async (/** @type {Schemas["Aggregates"]} */ answer) => {
      const lines = statisticLines({ ...answer, ts: period ? answer.ts : [] }, agg);
      this.card.subtitle.textContent = formatRange(answer);
      if (lines.some(({ value }) => value.some((each) => each !== null))) return this.#draw(url, answer, lines, agg);
      const find = latestDataButton(
        this.card,
        { path: ["sites", site], params: pointParams(), rows: "readings" },
        this.#signal,
      );
      this.card.showNothing("There is no data in this range.", find);
    };
    this.card.show({ url, csv: csvUrl(path, params), isLive: isFollowing(), draw });
  }

  /**
   * @param {string} url
   * @param {Schemas["Aggregates"]} answer
   * @param {Line[]} lines
   * @param {string} agg
   */
  async #draw(url, answer, lines, agg) {
    const kind = report();
    // Only the figure of periods has an axis for each unit.
    const comparable = lines.filter(({ unit }) => kind === "periods" || unit === lines[0].unit);
    const drawn = comparable.slice(0, { ranking: Infinity, week: 1 }[kind] ?? MOST_DRAWN);
    const shown = kind === "week" ? drawn[0].title : `${drawn.length} of the ${lines.length} in the table`;
    const cut = `The figure shows only ${shown}. Choose fewer points or one unit, or group them.`;
    this.#remark.replaceChildren(
      keyTo(lines),
      el("p", { class: "remark" }, agg === "mean" && kind === "periods" && lines.some(mayBeMeter) ? METER_ADVICE : ""),
      el("p", { class: "remark muted" }, drawn.length < lines.length ? cut : ""),
    );
    this.#panels.root.hidden = kind !== "periods";
    this.#plot.element.hidden = kind === "periods";
    if (kind === "ranking") {
      this.#table.show(
        url,
        [
          ["Name", ({ title }) => title],
          ["Value", ({ value }) => value[0]],
          ["Unit", ({ unit }) => unit ?? ""],
        ],
        lines,
      );
      return this.#plot.draw(...rankingFigure(drawn));
    }
    /** @type {import("../lib/table.js").Column<number>} */
    const first =
      kind === "periods"
        ? ["Period", (window) => periodName(lines[0], window, answer.step)]
        : ["Hour", (slot) => slotName(slot, kind === "week")];
    /** @type {import("../lib/table.js").Column<number>[]} */
    const columns = lines.map((line) => [heading(line), (window) => line.value[window]]);
    this.#table.show(url, [first, ...columns], [...lines[0].value.keys()]);
    if (kind !== "periods") return this.#plot.draw(...(kind === "day" ? dayFigure(drawn) : weekFigure(drawn[0])));
    return this.#panels.draw(drawn, { from: Date.parse(answer.from), to: Date.parse(answer.to) }, FIGURE_PIXELS);
  }
}
