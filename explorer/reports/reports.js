// The reports view: a form for a site's points, their statistic, groups and hours.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { COMPARISONS } from "../lib/chart/lines.js";
import { STATISTICS, statisticFields } from "../lib/chart/statistics.js";
import { choiceField, chosen, openChoiceField, reopenOn, shownWhile, textField } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { labelOptions, labelValues } from "../lib/labels.js";
import { pointsField } from "../lib/point_picker.js";
import * as state from "../lib/state.js";
import { NO_SITES, OF_A_SITE, isMeter, siteOptions } from "../sites/sites.js";
import { ReportCard } from "./card.js";
import {
  ALL,
  FIRST_DAYS,
  HOURS,
  ORDERS,
  PERIODS,
  REPORTS,
  SUBMETERS,
  USUAL_WORKING_HOURS,
  isMonthly,
  report,
} from "./request.js";

/** @typedef {Schemas["PointInfo"]} Point */

/**
 * @param {Point[]} points
 * @param {AbortSignal} signal
 */
function fields(points, signal) {
  const [values, labels] = [[...labelValues(points)], labelOptions(points)];
  const groups = values.map(([key]) => [key, `By ${key}`]);
  const numbers = values.filter(([, all]) => [...all].every((value) => Number(value) > 0)).map(([key]) => [key]);
  const byName = new Map(points.map((point) => [point.point_id, point]));
  return [
    choiceField("Report", "report", REPORTS, signal),
    shownWhile(openChoiceField("Period", "step", PERIODS, signal), () => report() === "periods", signal),
    shownWhile(openChoiceField("Months start on", "anchor", FIRST_DAYS, signal), isMonthly, signal),
    shownWhile(choiceField("Order", "order", ORDERS, signal), () => report() === "ranking", signal),
    ...statisticFields(STATISTICS, signal),
    pointsField("Points", "point", "All", byName, signal),
    shownWhile(openChoiceField("Label", "label", labels, signal), () => labels.length > 1, signal),
    shownWhile(
      choiceField("Submeters", "submeters", SUBMETERS, signal),
      () => values.some(([key]) => key === "submeter_of"),
      signal,
    ),
    textField("Names like", "match", "such as *.KWH", signal),
    openChoiceField("Group", "group", [["", "Each point"], [ALL, "All together"], ...groups], signal),
    choiceField("Hours", "hours", HOURS, signal),
    shownWhile(
      textField("Working hours", "working", USUAL_WORKING_HOURS, signal),
      () => chosen("hours", HOURS),
      signal,
    ),
    textField("In the unit", "unit", "such as MWh", signal),
    shownWhile(
      openChoiceField("Per", "per", [["", "Nothing"], ...numbers], signal),
      () => numbers.length || state.get("per"),
      signal,
    ),
    openChoiceField("Compare with", "compare", COMPARISONS, signal),
  ];
}

/**
 * The first report of a site is of its meters, since that is what most reports are about.
 * @param {Point[]} points
 */
function startWithMeters(points) {
  const unit = points.find(isMeter)?.unit;
  const isChosen = ["label", "match", "point"].some((name) => state.get(name));
  state.amend({
    report: report(),
    range: state.get("range") ?? "7d",
    ...(unit && !isChosen && { label: `unit=${unit}` }),
  });
}

/** @type {import("../main.js").View} */
export const reportsView = {
  title: "Reports",
  urls: [apiUrl(["sites"])],
  /** @param {[Schemas["Sites"]]} listings */
  mount([listing], { side, main, signal }) {
    const sites = siteOptions(listing);
    if (sites.length === 0) return NO_SITES;
    const picker = choiceField("Site", "site", sites, signal, OF_A_SITE);
    const result = new ReportCard(signal);
    side.append(picker);
    main.append(result.card.root);
    // A link to a report has all of its choices.
    let isFromLink = Boolean(state.get("report"));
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
          if (!isFromLink) startWithMeters(points);
          isFromLink = false;
          result.card.labels = labelValues(points);
          form.body.replaceChildren(el("div", { class: "form" }, ...fields(points, life)));
          state.watch(life, () => result.show(site));
        };
        form.show({ url: apiUrl(["sites", site, "points"]), draw });
      },
    );
  },
};
