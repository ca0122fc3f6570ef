// The sites view: a site's live points, and a chart of those that are chosen.

import { apiUrl } from "./api.js";
import { Card } from "./card.js";
import { Chart } from "./chart.js";
import { el, labelled, repeat, select } from "./dom.js";
import { formatAge, formatNumber } from "./format.js";
import { List } from "./list.js";
import { followSite, latestUrl } from "./live.js";
import { seriesColour } from "./plot.js";
import { bounds, isZoomed, reaching } from "./range.js";
import * as state from "./state.js";
import { MINUTE } from "./time.js";

/**
 * Charts a point or stops charting it. The first point brings its data into view, however old that is.
 * @param {string} site
 * @param {string} name
 * @param {string | null | undefined} newest
 */
function toggle(site, name, newest) {
  const chosen = state.getAll("point");
  const point = chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name];
  const keepsZoom = isZoomed() && Date.parse(newest ?? "") >= bounds().from;
  state.set({ site, point, ...(chosen.length === 0 && newest && !keepsZoom && reaching(newest)) });
}

/**
 * The card of one site's points.
 * @param {string} site
 * @param {AbortSignal} signal
 */
function latestCard(site, signal) {
  /** @type {Map<string, Schemas["Point"]>} */
  let points = new Map();
  const card = new Card("Latest values", signal);
  const status = el("span", { class: "badge" }, "Connecting");
  /** @param {string} name */
  const describe = (name) => {
    const [point, place] = [points.get(name), state.getAll("point").indexOf(name)];
    const colour = place < 0 ? undefined : seriesColour(place);
    return { value: formatNumber(point?.value), note: formatAge(point?.ts), isStale: Boolean(point?.stale), colour };
  };
  const pick = (/** @type {string} */ name) => toggle(site, name, points.get(name)?.ts);
  const list = new List({ noun: "point", isMultiple: true, describe, pick }, signal);
  card.actions.append(status);
  card.body.append(list.root);
  card.rest("Loading…");
  card.offer(latestUrl(site));

  followSite(site, signal, {
    points(latest) {
      points = latest;
      Object.assign(status, { textContent: "Live", className: "badge live" });
      card.body.hidden = points.size === 0;
      card.tell(points.size ? "" : "This site has no points.");
      list.setNames([...points.keys()]);
      card.offerRows(`${site}-latest`, [...points.values()]);
    },
    outage(detail) {
      Object.assign(status, { textContent: "Offline", className: "badge offline" });
      card.tell(detail);
    },
  });
  state.watch(signal, () => list.render());
  repeat(MINUTE / 2, signal, () => list.render());
  return card.root;
}

/** @type {import("./main.js").View} */
export const sitesView = {
  title: "Sites",
  url: apiUrl(["sites"]),
  /** @param {Schemas["Sites"]} listing */
  mount({ sites }, { side, main, signal }) {
    const names = [...new Set([...sites, ...state.getAll("site")])];
    if (names.length === 0) return "There are no sites yet, or none that this key may read.";
    const options = names.map((name) => [name]);
    const picker = select("Site", options, (site) => state.set({ site, point: null }));
    const [pickerField, chart] = [labelled("Site", picker), new Chart(signal)];
    side.append(pickerField);
    main.append(chart.card.root);

    /** @type {{ site: string, subscription: AbortController } | undefined} */
    let open;
    signal.addEventListener("abort", () => open?.subscription.abort());
    state.watch(signal, () => {
      const [site, point] = [state.get("site") ?? names[0], state.getAll("point")];
      picker.value = site;
      if (site !== open?.site) {
        open?.subscription.abort();
        open = { site, subscription: new AbortController() };
        pickerField.nextElementSibling?.remove();
        side.append(latestCard(site, open.subscription.signal));
      }
      if (point.length) chart.show({ path: ["sites", site], params: { point }, rows: "readings" });
      else chart.rest("Choose one or more points to chart them.");
    });
  },
};
