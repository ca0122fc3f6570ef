// The fleet view: a page about all vehicles, or all about one.

import { apiUrl, getJson } from "../lib/api.js";
import { fieldCards } from "../lib/chart/fields.js";
import { newestTime } from "../lib/chart/latest_data.js";
import { boxesField, choiceField, chosen, misread, reopenOn } from "../lib/controls.js";
import { button, el } from "../lib/dom.js";
import { ListCard } from "../lib/list_card.js";
import { RANGE_STATE, reaching } from "../lib/range.js";
import * as state from "../lib/state.js";
import * as lists from "./lists.js";
import { WHOLE_FLEET, positionsCard, trackCard } from "./maps.js";
import { Roster, vehiclesCard } from "./vehicles.js";

/** @typedef {import("./map.js").Geofence} Geofence */

const PAGES = [
  ["positions", "Positions"],
  ["summary", "Summary"],
  ["ranking", "Ranking"],
  ["visits", "Visits"],
  ["health", "Health"],
];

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
      return listCard(
        "Summary",
        () => lists.summary(roster),
        signal,
        choiceField("Per", "per", lists.SUMMED_BY, signal),
      );
    case "ranking":
      return listCard(
        "Ranking",
        () => lists.ranking(roster),
        signal,
        choiceField("By", "by", lists.rankedBy(roster), signal),
      );
    case "visits":
      return listCard("Visits", () => lists.visits(roster), signal);
    case "health":
      return listCard("Health", () => lists.health(roster), signal);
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
  const [speed, fuel] = [roster.column("speed"), roster.column("fuel")];
  const all = roster.table.fields.map(({ name }) => name);
  const fields = () => (state.get("field") ? state.getAll("field") : [speed ?? all[0], fuel ?? []].flat());
  const units = new Map([
    [speed ?? "", roster.settings.speed_unit],
    [fuel ?? "", "%"],
  ]);
  const series = {
    path: ["devices", device],
    params: {},
    rows: /** @type {const} */ ("events"),
    units,
    names: roster.namesOf(device),
  };
  const breaches = roster.settings.has_rules
    ? [listCard("Rule breaches", () => lists.breaches(roster, device), signal)]
    : [];
  place.replaceChildren(
    el(
      "div",
      { class: "toolbar" },
      button("← Whole fleet", () => state.set({ device: null })),
      el("h2", {}, roster.nameOf(device)),
    ),
    pair(
      trackCard(device, roster, geofences, signal).root,
      listCard("Trips", () => lists.trips(roster, device), signal),
    ),
    el("div", { class: "inline" }, boxesField("Fields", "field", all, fields, signal)),
    ...fieldCards(roster.table, series, fields, { device }, signal),
    pair(
      ...breaches,
      listCard("Visits", () => lists.visits(roster, device), signal),
    ),
    listCard("Health", () => lists.health(roster, device), signal),
  );
}

/**
 * Moves to a fleet's data if none is recent, unless a range has been chosen.
 * @param {AbortSignal} signal
 */
async function startAtItsData(signal) {
  const isChosen = () => ["at", ...RANGE_STATE].some((name) => name !== "tz" && state.get(name));
  if (isChosen()) return;
  /** @type {Schemas["Positions"]} */
  const { devices } = await getJson(apiUrl(["fleet", "latest"]), signal);
  const newest = devices.length === 0 && (await newestTime(WHOLE_FLEET, signal));
  if (newest && !isChosen() && !signal.aborted) state.amend(reaching(newest));
}

/** @param {AbortSignal} signal */
function pageButtons(signal) {
  const buttons = PAGES.map(([page, text]) => button(text, () => state.set({ page })));
  const root = el("div", { class: "segments", role: "group", "aria-label": "Page" }, ...buttons);
  state.watch(signal, () => {
    root.hidden = Boolean(state.get("device"));
    misread("page", chosen("page", PAGES));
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
    side.append(vehiclesCard(roster, place, signal).root);
    main.append(pageButtons(signal), place);
    // The cards say what is wrong if that fails.
    startAtItsData(signal).catch(() => {});
    const page = () => `${chosen("page", PAGES)} ${state.get("device")}`;
    reopenOn(page, signal, (_, life) => {
      const device = state.get("device");
      if (device) showVehicle(place, device, roster, zones.features, life);
      else place.replaceChildren(fleetPage(chosen("page", PAGES), roster, zones.features, life));
    });
  },
};
