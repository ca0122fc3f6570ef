// Opens the view that the URL names.

import { fleetView } from "./fleet/fleet.js";
import { Failure, getJson } from "./lib/api.js";
import { Card } from "./lib/card.js";
import { misread } from "./lib/controls.js";
import { el } from "./lib/dom.js";
import { keyButton, onKeyChange } from "./lib/key.js";
import { RANGE_STATE, askedZone } from "./lib/range.js";
import * as state from "./lib/state.js";
import { toolbar } from "./lib/toolbar.js";
import { reportsView } from "./reports/reports.js";
import { sitesView } from "./sites/sites.js";
import { tablesView } from "./tables/tables.js";

/** @typedef {{ side: HTMLElement, main: HTMLElement, signal: AbortSignal }} Place */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {string[]} urls The listings that it starts from.
 * @property {(listings: any) => string[]} [more] Further listings, which depend on those.
 * @property {(listings: any, place: Place) => string | void} mount Fills the place until its signal aborts, or returns
 *   why there is nothing to show.
 */

const VIEWS = new Map(Object.entries({ sites: sitesView, reports: reportsView, fleet: fleetView, tables: tablesView }));
/** The parts of the state that go along to another view. */
const SHARED = [...RANGE_STATE, "site", "point"];
/** Where a page that names no view goes on to, if one has nothing to show. */
const FALLBACKS = new Map([
  [sitesView, "fleet"],
  [fleetView, "tables"],
]);
const [nav, side, main] = ["nav", "aside", "main"].map((tag) => document.getElementsByTagName(tag)[0]);

/** @type {{ view: View, life: AbortController } | undefined} */
let current;
let isLookingForData = !state.get("view");
/** @type {Map<View, string>} What each view had when it was left. */
const lastStates = new Map();

/** @param {View} view */
async function open(view) {
  current?.life.abort();
  current = { view, life: new AbortController() };
  const { signal } = current.life;
  const placeholder = new Card(view.title, signal);
  placeholder.rest("Loading…");
  document.title = `${view.title} · trendgate`;
  side.replaceChildren();
  main.replaceChildren(toolbar(signal), placeholder.root);
  const getAll = (/** @type {string[]} */ urls) => Promise.all(urls.map((url) => getJson(url, signal)));
  try {
    const first = await getAll(view.urls);
    const more = await getAll(view.more?.(first) ?? []);
    if (signal.aborted) return;
    const nothing = view.mount([...first, ...more], /** @type {Place} */ ({ side, main, signal }));
    if (nothing) return fallBack(view) || placeholder.rest(nothing);
    isLookingForData = false;
    placeholder.root.remove();
  } catch (error) {
    const lacksTable = error instanceof Failure && error.problem.code === "not_found";
    if (!signal.aborted && !(lacksTable && fallBack(view))) placeholder.fail(error, () => open(view));
  }
}

/** @param {View} empty Returns whether the page has gone on to another. */
function fallBack(empty) {
  const view = isLookingForData && FALLBACKS.get(empty);
  if (view) state.amend({ view });
  return Boolean(view);
}

/**
 * The state of a view as it was left, with the range and the points as they are now.
 * @param {string} name
 * @param {View} view
 */
function stateFor(name, view) {
  const last = lastStates.get(view) ?? "";
  const isSameSite = new URLSearchParams(last).get("site") === state.get("site");
  return state.queryString(
    { view: name, ...Object.fromEntries(SHARED.map((each) => [each, state.getAll(each)])) },
    isSameSite ? last : "",
  );
}

const links = [...VIEWS].map(([name, view]) => {
  const link = el("a", {}, view.title);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (!current || view === current.view) return;
    lastStates.set(current.view, location.search);
    isLookingForData = false;
    state.set({}, stateFor(name, view));
  });
  return { name, view, link };
});
nav.append(...links.map(({ link }) => link));
nav.after(keyButton());
// Another key may see other things, and every panel that was refused has to start again.
onKeyChange(() => current && open(current.view));

// The zone is always in the address, so that a copied link shows the same days anywhere.
state.amend({ tz: askedZone() });
state.watch(undefined, () => {
  const chosen = VIEWS.get(state.get("view") ?? "") ?? sitesView;
  for (const { name, view, link } of links) {
    link.href = stateFor(name, view);
    link.ariaCurrent = view === chosen ? "page" : null;
  }
  if (chosen !== current?.view) open(chosen);
  misread("view", links.find(({ view }) => view === chosen)?.name ?? "");
});
