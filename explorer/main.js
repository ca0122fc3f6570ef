// Opens the view that the URL names.

import { fleetView } from "./fleet/fleet.js";
import { getJson } from "./lib/api.js";
import { Card } from "./lib/card.js";
import { el } from "./lib/dom.js";
import { keyButton, onKeyChange } from "./lib/key.js";
import { zone } from "./lib/range.js";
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
const SHARED = ["range", "from", "to", "end", "tz", "site"];
const [nav, side, main] = ["nav", "aside", "main"].map((tag) => document.getElementsByTagName(tag)[0]);

/** @type {{ view: View, life: AbortController } | undefined} */
let current;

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
    if (nothing) placeholder.rest(nothing);
    else placeholder.root.remove();
  } catch (error) {
    placeholder.fail(error, () => open(view));
  }
}

const links = [...VIEWS].map(([name, view]) => {
  const link = el("a", {}, view.title);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (view !== current?.view) state.set({}, link.search);
  });
  return { name, view, link };
});
nav.append(...links.map(({ link }) => link));
nav.after(keyButton());
// Another key may see other things, and every panel that was refused has to start again.
onKeyChange(() => current && open(current.view));

// The zone is always in the address, so that a copied link shows the same days anywhere.
state.amend({ tz: zone() });
state.watch(undefined, () => {
  const chosen = VIEWS.get(state.get("view") ?? "") ?? sitesView;
  const shared = Object.fromEntries(SHARED.map((name) => [name, state.get(name)]));
  for (const { name, view, link } of links) {
    link.href = state.queryString({ view: name, ...shared });
    link.ariaCurrent = view === chosen ? "page" : null;
  }
  if (chosen !== current?.view) open(chosen);
});
