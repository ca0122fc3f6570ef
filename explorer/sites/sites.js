// The sites view: a site's live points, and a chart of those that are chosen.

import { apiUrl } from "../lib/api.js";
import { Chart } from "../lib/chart/chart.js";
import { choiceField, chosen, reopenOn } from "../lib/controls.js";
import * as state from "../lib/state.js";
import { Points } from "./points.js";

export const NO_SITES = "There are no sites yet, or none that this key may read.";

/**
 * A site that a link names is offered even if the listing lacks it.
 * @param {Schemas["Sites"]} listing
 */
export const siteOptions = ({ sites }) => [...new Set([...sites, ...state.getAll("site")])].map((name) => [name]);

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
    const picker = choiceField("Site", "site", sites, signal, { point: null, label: null, driver: null });
    const chart = new Chart(signal);
    const site = () => chosen("site", sites);
    main.append(chart.card.root);
    side.append(picker);
    reopenOn(site, signal, (name, life) => {
      picker.nextElementSibling?.remove();
      side.append(new Points(name, life).card.root);
    });
    state.watch(signal, () => {
      const point = state.getAll("point");
      if (point.length) chart.show({ path: ["sites", site()], params: { point }, rows: "readings", hasQuality });
      else chart.rest("Choose one or more points to chart them.");
    });
  },
};
