// The fleet view: a page about all vehicles, or all about one.

import { apiUrl } from "../lib/api.js";
import { Chart } from "../lib/chart/chart.js";
import { choiceField, chosen, reopenOn } from "../lib/controls.js";
import { button, el } from "../lib/dom.js";
import { ListCard } from "../lib/list_card.js";
import * as state from "../lib/state.js";
import * as lists from "./lists.js";
import { positionsCard, trackCard } from "./maps.js";
import { Roster, vehiclesCard } from "./vehicles.js";

/** @typedef {import("./map.js").Geofence} Geofence */

const PAGES = [
  ["positions", "Positions"],
  ["summary", "Summary"],
  ["ranking", "Ranking"],
  ["visits", "Visits"],
  ["health", "Health"],
];
const SPEED_PIXELS = 220;

/** @param {Schemas["TableInfo"][]} tables */
const eventsTable = (tables) => tables.find((table) => table.serves === "devices");

/**
 * @param {string} name
 * @param {() => import("./lists.js").Listing} listing
 * @param {AbortSignal} signal
 * @param {HTMLElement[]} controls
 */
function listCard(name, listing, signal, ...controls) {
  const card = new ListCard(name, signal, 60_000);
  card.actions.append(...controls);
  state.watch(signal, () => card.list(listing()));
  return card.root;
}

/**
 * @param {string} page
 * @param {Roster} roster
 * @param {Geofence[]} geofences
 * @param {AbortSignal} signal
 */
function fleetPage(page, roster, geofences, signal) {
  switch (page) {
    case "summary":
      return listCard("Summary", lists.summary, signal, choiceField("Per", "per", lists.SUMMED_BY, signal));
    case "ranking":
      return listCard("Ranking", lists.ranking, signal, choiceField("By", "by", lists.RANKED_BY, signal));
    case "visits":
      return listCard("Visits", lists.visits, signal);
    case "health":
      return listCard("Health", lists.health, signal);
    default:
      return positionsCard(roster, geofences, signal).root;
  }
}

/**
 * @param {HTMLElement} place
 * @param {string} device
 * @param {Roster} roster
 * @param {Geofence[]} geofences
 * @param {AbortSignal} signal
 */
function showVehicle(place, device, roster, geofences, signal) {
  const pair = (/** @type {HTMLElement[]} */ ...cards) => el("div", { class: "pair" }, ...cards);
  const chart = new Chart(signal, () => SPEED_PIXELS);
  place.replaceChildren(
    el(
      "div",
      { class: "toolbar" },
      button("← Whole fleet", () => state.set({ device: null })),
      el("h2", {}, roster.nameOf(device)),
    ),
    pair(
      trackCard(device, geofences, signal).root,
      listCard("Trips", () => lists.trips(device), signal),
    ),
    chart.card.root,
    pair(
      listCard("Rule breaches", () => lists.breaches(device), signal),
      listCard("Visits", () => lists.visits(device), signal),
    ),
    listCard("Health", () => lists.health(device), signal),
  );
  const field = [roster.column("speed"), roster.column("fuel")].flatMap((name) => name ?? []);
  state.watch(signal, () => chart.show({ path: ["devices", device], params: { field }, rows: "events" }));
}

/** @param {AbortSignal} signal */
function pageButtons(signal) {
  const buttons = PAGES.map(([page, text]) => button(text, () => state.set({ page })));
  const root = el("div", { class: "segments", role: "group", "aria-label": "Page" }, ...buttons);
  state.watch(signal, () => {
    root.hidden = Boolean(state.get("device"));
    PAGES.forEach(([page], index) => (buttons[index].ariaPressed = String(page === chosen("page", PAGES))));
  });
  return root;
}

/** @type {import("../main.js").View} */
export const fleetView = {
  title: "Fleet",
  urls: [apiUrl(["tables"])],
  /** @param {[Schemas["Tables"]]} listings */
  more: ([{ tables }]) => (eventsTable(tables) ? [apiUrl(["devices"]), apiUrl(["geofences"])] : []),
  /** @param {[Schemas["Tables"], Schemas["Devices"], { features: Geofence[] }]} listings */
  mount([{ tables }, devices, zones], { side, main, signal }) {
    const table = eventsTable(tables);
    if (!table) return "There is no table of vehicle events, or none that this key may read.";
    const roster = new Roster(table, devices);
    if (roster.vehicles.size === 0 && !state.get("device")) return "There are no vehicles yet.";
    const place = el("div", { class: "stack" });
    side.append(vehiclesCard(roster, signal).root);
    main.append(pageButtons(signal), place);
    const page = () => `${chosen("page", PAGES)} ${state.get("device")}`;
    reopenOn(page, signal, (_, life) => {
      const device = state.get("device");
      if (device) showVehicle(place, device, roster, zones.features, life);
      else place.replaceChildren(fleetPage(chosen("page", PAGES), roster, zones.features, life));
    });
  },
};
