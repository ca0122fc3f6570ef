// Chooses some of a site's points by their titles, in a dialog.

import { button, el, newId } from "./dom.js";
import { counted } from "./format.js";
import { labelsOf } from "./labels.js";
import { List } from "./list.js";
import { seriesColour } from "./plot.js";
import * as state from "./state.js";

/** @typedef {{ point_id: string, title?: string | null, unit?: string | null, labels?: Record<string, string> }} Point */

/**
 * @param {Point} point
 * @returns {import("./search.js").Entry}
 */
export function entryOf(point) {
  const labels = Object.entries(labelsOf(point)).flat();
  return { id: point.point_id, title: point.title ?? point.point_id, keywords: [point.point_id, ...labels].join(" ") };
}

/**
 * @param {string} heading
 * @param {string} name
 * @param {Map<string, Point>} points
 * @param {AbortSignal} signal
 */
function openDialog(heading, name, points, signal) {
  const life = new AbortController();
  const own = AbortSignal.any([signal, life.signal]);
  const describe = (/** @type {string} */ id) => ({
    value: points.get(id)?.unit ?? "",
    note: points.get(id)?.title ? id : "",
    colour: state.getAll(name).includes(id) ? seriesColour(0) : undefined,
  });
  const pick = (/** @type {string} */ id) => state.set({ [name]: state.toggled(name, id) });
  const list = new List({ nouns: ["point", "points"], isMultiple: true, describe, pick }, own);
  const title = el("h2", { id: newId("title") }, heading);
  const buttons = [button("Done", () => dialog.close()), button("Clear", () => state.set({ [name]: null }))];
  const dialog = el(
    "dialog",
    { class: "picker", "aria-labelledby": title.id },
    title,
    list.root,
    el("div", { class: "actions" }, ...buttons),
  );
  dialog.addEventListener("close", () => life.abort());
  own.addEventListener("abort", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  list.setItems([...points.values()].map(entryOf));
  state.watch(own, () => list.render());
}

/**
 * A button that says which points a list of the state has, and changes them.
 * @param {string} label
 * @param {string} name
 * @param {string} ifNone
 * @param {Map<string, Point>} points
 * @param {AbortSignal} signal
 */
export function pointsField(label, name, ifNone, points, signal) {
  const opener = button("", () => openDialog(label, name, points, signal));
  opener.className = "opener";
  state.watch(signal, () => {
    const [first, ...others] = state.getAll(name);
    const chosen = others.length ? counted(1 + others.length, "point") : (points.get(first)?.title ?? first ?? ifNone);
    [opener.textContent, opener.ariaLabel] = [chosen, `${label}: ${chosen}`];
  });
  return el("div", { class: "field" }, el("span", {}, label), opener);
}
