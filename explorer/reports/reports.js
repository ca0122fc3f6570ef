// The reports view: a form for a site's points, their statistic, groups and hours.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { STATISTICS } from "../lib/chart/series.js";
import { choiceField, chosen, reopenOn, shownWhile, textField } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { labelFilter, labelOptions, labelValues } from "../lib/labels.js";
import * as state from "../lib/state.js";
import { NO_SITES, siteOptions } from "../sites/sites.js";
import { ReportCard } from "./card.js";
import {
  ALL,
  HOURS,
  ORDERS,
  PERIODS,
  REPORTS,
  USUAL_WORKING_HOURS,
  report,
  reportStatistic,
} from "./request.js";

/** @typedef {Schemas["PointInfo"]} Point */

/** @param {Point} point */
const isMeter = ({ kind }) => Boolean(kind) && kind !== "gauge" && kind !== "state";

/**
 * The points that the form chooses, as the API matches them.
 * @param {Point[]} points
 */
function chosenPoints(points) {
  const glob = (state.get("match") ?? "*").replace(
    /[^\w*?]/gu,
    (letter) => `\\u{${letter.codePointAt(0)?.toString(16)}}`,
  );
  const pattern = new RegExp(`^${glob.replace(/\*+/g, ".*").replaceAll("?", ".")}$`, "su");
  const hasLabel = labelFilter();
  return points.filter((point) => hasLabel(point) && pattern.test(point.point_id));
}

/**
 * @param {Point[]} points
 * @param {AbortSignal} signal
 */
function fields(points, signal) {
  const keys = [...labelValues(points).keys()].map((key) => [key, `By ${key}`]);
  const labels = labelOptions(points);
  return [
    choiceField("Report", "report", REPORTS, signal),
    shownWhile(choiceField("Period", "step", PERIODS, signal), () => report() === "periods", signal),
    shownWhile(choiceField("Order", "order", ORDERS, signal), () => report() === "ranking", signal),
    shownWhile(choiceField("Label", "label", labels, signal), () => labels.length > 1, signal),
    textField("Point names", "match", "such as *.KWH", signal),
    choiceField("Statistic", "stat", [["", "Automatic"], ...STATISTICS], signal),
    choiceField("Group", "group", [["", "Each point"], [ALL, "All together"], ...keys], signal),
    choiceField("Hours", "hours", HOURS, signal),
    shownWhile(
      textField("Working hours", "working", USUAL_WORKING_HOURS, signal),
      () => chosen("hours", HOURS),
      signal,
    ),
  ];
}

/**
 * The first report of a site is of its meters, since that is what most reports are about.
 * @param {Point[]} points
 */
function startWithMeters(points) {
  if (state.get("report")) return;
  const unit = points.find(isMeter)?.unit;
  const label = state.get("label") ?? (unit && !state.get("match") ? `unit=${unit}` : null);
  state.amend({ report: REPORTS[0][0], label, range: state.get("range") ?? "7d" });
}

/** @type {import("../main.js").View} */
export const reportsView = {
  title: "Reports",
  urls: [apiUrl(["sites"])],
  /** @param {[Schemas["Sites"]]} listings */
  mount([listing], { side, main, signal }) {
    const sites = siteOptions(listing);
    if (sites.length === 0) return NO_SITES;
    const picker = choiceField("Site", "site", sites, signal, { group: null, label: null });
    const result = new ReportCard(signal);
    side.append(picker);
    main.append(result.card.root);
    reopenOn(
      () => chosen("site", sites),
      signal,
      (site, life) => {
        const form = new Card("Choices", life);
        picker.nextElementSibling?.remove();
        side.append(form.root);
        form.root.classList.add("choices");
        result.card.rest("Waiting for the site's points…");
        const draw = (/** @type {Schemas["Points"]} */ { points }) => {
          startWithMeters(points);
          form.body.replaceChildren(el("div", { class: "form" }, ...fields(points, life)));
          state.watch(life, () => {
            const found = chosenPoints(points);
            result.show(site, reportStatistic(found.length > 0 && found.every(isMeter)));
          });
        };
        form.show({ url: apiUrl(["sites", site, "points"]), draw });
      },
    );
  },
};
