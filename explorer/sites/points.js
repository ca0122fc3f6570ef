// The card of a site's live points, and its filters.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { choiceField, chosen } from "../lib/controls.js";
import { el, repeat } from "../lib/dom.js";
import { formatAge, withUnit } from "../lib/format.js";
import { labelFilter, labelOptions, labelParams } from "../lib/labels.js";
import { List } from "../lib/list.js";
import { followSite, latestUrl } from "../lib/live.js";
import { seriesColour } from "../lib/plot.js";
import { bounds, isZoomed, reaching, zone } from "../lib/range.js";
import * as state from "../lib/state.js";
import { MINUTE, localIso } from "../lib/time.js";

const CONDITIONS = [
  ["", "All"],
  ["stale", "Stale"],
  ["bad", "Bad"],
];
/** The API's default limit on the series of an answer. */
const MOST_BAD_POINTS = 200;
/** A day of more points than this would be slow to read, so only an hour of theirs is. */
const MOST_POINTS_FOR_A_DAY = 1000;

/**
 * Charts a point or stops charting it. The first point brings its data into view, however old that is.
 * @param {string} site
 * @param {string} name
 * @param {string | null | undefined} newest
 */
function toggle(site, name, newest) {
  const charted = state.getAll("point");
  const point = charted.includes(name) ? charted.filter((other) => other !== name) : [...charted, name];
  const keepsZoom = isZoomed() && Date.parse(newest ?? "") >= bounds().from;
  state.set({ site, point, ...(charted.length === 0 && newest && !keepsZoom && reaching(newest)) });
}

export class Points {
  /** @type {Map<string, Schemas["Point"]>} */
  #points = new Map();
  /** @type {Map<string, number>} How many bad readings each point has, once that has been asked for. */
  #badReadings = new Map();
  #status = el("span", { class: "badge" }, "Connecting");
  #filters = el("div", { class: "filters" });
  #site;
  #signal;
  #list;
  #search;

  /**
   * @param {string} site
   * @param {AbortSignal} signal
   */
  constructor(site, signal) {
    this.#site = site;
    this.#signal = signal;
    const pick = (/** @type {string} */ name) => toggle(site, name, this.#points.get(name)?.ts);
    this.#list = new List({ noun: "point", isMultiple: true, describe: (name) => this.#describe(name), pick }, signal);
    this.#search = new Card("Search for bad readings", signal, 5 * MINUTE);
    this.#search.root.classList.add("inner");
    this.card = new Card("Latest values", signal);
    this.card.actions.append(this.#status);
    this.card.body.append(this.#filters, this.#search.root, this.#list.root);
    this.card.rest("Loading…");
    this.card.footer.offer(latestUrl(site));
    followSite(site, signal, { points: (points) => this.#update(points), outage: (detail) => this.#fail(detail) });
    state.watch(signal, () => {
      this.#searchForBadReadings();
      this.#filter();
    });
    repeat(MINUTE / 2, signal, () => this.#list.render());
  }

  /** @param {string} name */
  #describe(name) {
    const [point, place] = [this.#points.get(name), state.getAll("point").indexOf(name)];
    const bad = this.#badReadings.get(name);
    return {
      value: withUnit(point?.value, point?.unit),
      note: [point?.title && name, bad && `${bad} bad`, formatAge(point?.ts)].filter(Boolean).join(" · "),
      isStale: Boolean(point?.stale),
      colour: place < 0 ? undefined : seriesColour(place),
    };
  }

  /** @param {Map<string, Schemas["Point"]>} points */
  #update(points) {
    this.#points = points;
    Object.assign(this.#status, { textContent: "Live", className: "badge live" });
    this.card.body.hidden = false;
    this.card.body.classList.remove("outdated");
    this.card.tell("");
    if (points.size === 0) return this.card.showNothing("This site has no points.");
    if (!this.#filters.hasChildNodes()) {
      const labels = labelOptions(points.values());
      if (labels.length > 1) this.#filters.append(choiceField("Label", "label", labels, this.#signal));
      this.#filters.append(choiceField("Show", "show", CONDITIONS, this.#signal));
      this.#searchForBadReadings();
    }
    this.#filter();
    this.card.footer.offerRows(`${this.#site}-latest`, () => this.#list.matches.map((name) => this.#row(name)));
  }

  /** @param {string} detail */
  #fail(detail) {
    Object.assign(this.#status, { textContent: "Offline", className: "badge offline" });
    this.card.body.classList.add("outdated");
    this.card.tell(detail);
  }

  /** @param {string} point_id */
  #row(point_id) {
    const { title, ts, value, unit, stale } = this.#points.get(point_id) ?? {};
    return { point_id, title, ts: ts && localIso(Date.parse(ts), zone()), value, unit, stale };
  }

  #filter() {
    const [hasLabel, condition] = [labelFilter(), chosen("show", CONDITIONS)];
    const isBad = (/** @type {Schemas["Point"]} */ point) =>
      point.value === null || this.#badReadings.has(point.point_id);
    const shown = [...this.#points.values()].filter(
      (point) => hasLabel(point) && (condition === "stale" ? point.stale : condition !== "bad" || isBad(point)),
    );
    this.#list.setItems(new Map(shown.map(({ point_id, title }) => [point_id, title ?? point_id])), this.#points.size);
  }

  /** The latest table has no quality codes, so recent readings are counted. */
  #searchForBadReadings() {
    if (chosen("show", CONDITIONS) !== "bad" || this.#points.size === 0) {
      this.#badReadings.clear();
      return this.#search.rest("");
    }
    const isLarge = [...this.#points.values()].filter(labelFilter()).length > MOST_POINTS_FOR_A_DAY;
    const choice = { match: "*", ...labelParams(), except_quality: "0", from: isLarge ? "now-1h" : "now-1d" };
    this.#search.show({
      url: apiUrl(["sites", this.#site, "aggregates"], {
        ...choice,
        step: "all",
        agg: "count",
        top: `${MOST_BAD_POINTS}`,
      }),
      isLive: true,
      draw: (/** @type {Schemas["Aggregates"]} */ { series }) => {
        const counts = series.map(({ name, count }) => /** @type {const} */ ([name, count?.[0] ?? 0]));
        this.#badReadings = new Map(counts.filter(([, count]) => count > 0));
        const cut = this.#badReadings.size === MOST_BAD_POINTS ? ` Only the worst ${MOST_BAD_POINTS} are listed.` : "";
        // The answer's hint would only say that there are no bad readings.
        this.#search.tell(`No value, or a bad reading in the last ${isLarge ? "hour" : "day"}.${cut}`);
        this.#filter();
      },
    });
  }
}
