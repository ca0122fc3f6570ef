// The card of a site's points that need someone, and why.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { button, el } from "../lib/dom.js";
import { counted, formatAge, withUnit } from "../lib/format.js";
import { PagedTable, sortedBy } from "../lib/table.js";

export const FAULTS = { silent: "silent", stuck: "stuck", implausible: "implausible", bad_quality: "flagged" };
const REFRESH_MS = 60_000;

/**
 * @param {string} site
 * @param {AbortSignal} signal
 * @param {(point: Schemas["Point"]) => void} open
 * @param {(points: Schemas["Point"][]) => void} take Is given each new list.
 */
export function faultsCard(site, signal, open, take) {
  const [card, table, allWell] = [
    new Card("Needs someone", signal, REFRESH_MS),
    new PagedTable(),
    el("p", { class: "remark" }),
  ];
  card.body.append(allWell, table.root);
  const [path, params] = [["sites", site, "latest"], { fault: "any" }];
  /** @param {Schemas["Snapshot"]} answer */
  function draw({ points, notes }) {
    card.subtitle.textContent = points.length ? counted(points.length, "point") : "";
    allWell.textContent = points.length ? "" : notes ? "No fault was found." : "No point needs someone.";
    table.root.hidden = points.length === 0;
    table.show(
      site,
      [
        [
          "Point",
          (point) => button(point.title ? `${point.title} (${point.point_id})` : point.point_id, () => open(point)),
          true,
        ],
        ["Fault", ({ fault }) => el("span", { class: "flag" }, fault ? FAULTS[fault.kind] : "")],
        ["Since", ({ fault }) => sortedBy(el("span", {}, formatAge(fault?.since)), Date.parse(fault?.since ?? ""))],
        ["Latest", ({ value, unit }) => sortedBy(el("span", {}, withUnit(value, unit)), value)],
        ["Why", ({ fault }) => fault?.detail ?? "", true],
      ],
      points,
    );
    take(points);
  }
  card.show({ url: apiUrl(path, params), file: { path, params, isRaw: true }, isLive: true, draw });
  return card;
}
