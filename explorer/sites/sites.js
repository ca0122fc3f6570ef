// The sites view: a site's live points, those that need someone, and a chart of those that are chosen.

import { apiUrl, getJson } from "../lib/api.js";
import { Chart, usualRoom } from "../lib/chart/chart.js";
import { statistic } from "../lib/chart/request.js";
import { Timeline } from "../lib/chart/timeline.js";
import { choiceField, chosen, reopenOn } from "../lib/controls.js";
import { bringIntoView, el } from "../lib/dom.js";
import { seriesColour, themeColour } from "../lib/plot.js";
import { pointsField } from "../lib/point_picker.js";
import { arriving } from "../lib/range.js";
import * as state from "../lib/state.js";
import { faultsCard } from "./faults.js";
import { Points } from "./points.js";

const TIMELINE_PIXELS = 200;
export const NO_SITES = "There are no sites yet, or none that this key may read.";
/** What a change of site makes meaningless. */
export const OF_A_SITE = { point: null, label: null, driver: null, group: null, per: null };

/**
 * A site that a link names is offered even if the listing lacks it.
 * @param {Schemas["Sites"]} listing
 */
export const siteOptions = ({ sites }) => [...new Set([...sites, ...state.getAll("site")])].map((name) => [name]);

/** @param {{ kind: string | null } | undefined} point */
export const isMeter = (point) => Boolean(point?.kind) && point?.kind !== "gauge" && point?.kind !== "state";

/**
 * Charts a point or stops charting it. The first point brings its data into view.
 * @param {string} site
 * @param {Schemas["Point"]} point
 */
function toggle(site, { point_id, ts }) {
  const isFirst = state.getAll("point").length === 0;
  state.set({ site, point: state.toggled("point", point_id), ...(isFirst && arriving(ts)) });
}

/**
 * @param {string} site
 * @param {boolean} hasQuality
 * @param {HTMLElement} place
 * @param {AbortSignal} signal
 * @returns {HTMLElement} The card for the side.
 */
function showSite(site, hasQuality, place, signal) {
  /** @type {Map<string, Schemas["PointInfo"]>} */
  let known = new Map();
  const drivers = el("div");
  const timeline = new Timeline(signal);
  const chart = new Chart(signal, drivers, () => usualRoom() - (timeline.card.root.hidden ? 0 : TIMELINE_PIXELS));
  const open = (/** @type {Schemas["Point"]} */ point) => {
    toggle(site, point);
    bringIntoView(place);
  };
  const append = (/** @type {Schemas["Point"][]} */ news) =>
    chart.append((line) => news.filter(({ point_id }) => point_id === line).map(({ ts, value }) => [ts, value]));
  const points = new Points(site, signal, open, append);
  const faults = faultsCard(site, signal, open, (found) => points.markFaults(found));
  place.replaceChildren(faults.root, chart.card.root, timeline.card.root);

  /** @param {string[]} point */
  const subjectOf = (point) => ({
    path: ["sites", site],
    params: { point },
    rows: /** @type {const} */ ("readings"),
    hasQuality,
  });
  function showChosen() {
    const all = state.getAll("point");
    const states = statistic() ? [] : all.filter((name) => known.get(name)?.kind === "state");
    const charted = all.filter((name) => !states.includes(name));
    [faults.root.hidden, chart.card.root.hidden] = [all.length > 0, states.length > 0 && charted.length === 0];
    timeline.show(states.length ? subjectOf(states) : undefined);
    points.markChosen((name) => {
      if (states.includes(name)) return themeColour("muted");
      return charted.includes(name) ? seriesColour(charted.indexOf(name)) : undefined;
    });
    if (charted.length)
      chart.show({ ...subjectOf(charted), meters: charted.filter((name) => isMeter(known.get(name))) });
    else chart.rest("Choose one or more points to chart them.");
  }
  chart.rest("Loading…");
  timeline.show(undefined);
  // Without the kinds, every point is drawn as a line.
  getJson(apiUrl(["sites", site, "points"]), signal)
    .then(
      (/** @type {Schemas["Points"]} */ answer) =>
        (known = new Map(answer.points.map((point) => [point.point_id, point]))),
    )
    .catch(() => {})
    .then(() => {
      drivers.append(pointsField("Drivers", "driver", "None", known, signal));
      state.watch(signal, showChosen);
    });
  return points.card.root;
}

/** @type {import("../main.js").View} */
export const sitesView = {
  title: "Sites",
  urls: [apiUrl(["sites"]), apiUrl(["tables"])],
  /** @param {[Schemas["Sites"], Schemas["Tables"]]} listings */
  mount([listing, { tables }], { side, main, signal }) {
    const sites = siteOptions(listing);
    if (sites.length === 0) return NO_SITES;
    const fields = tables.find((table) => table.serves === "sites")?.fields;
    // A key for some sites is shown no tables, and most have quality codes.
    const hasQuality = fields?.some((field) => field.role === "quality") ?? true;
    const [picker, place] = [choiceField("Site", "site", sites, signal, OF_A_SITE), el("div", { class: "stack" })];
    main.append(place);
    side.append(picker);
    reopenOn(
      () => chosen("site", sites),
      signal,
      (site, life) => {
        picker.nextElementSibling?.remove();
        side.append(showSite(site, hasQuality, place, life));
      },
    );
  },
};
