// The fleet view: where every vehicle is, or one vehicle's track, trips and speed.

import { apiUrl, getJson } from "./api.js";
import { Card } from "./card.js";
import { Chart } from "./chart.js";
import { button, el, repeat } from "./dom.js";
import { counted, formatAge, formatNumber } from "./format.js";
import { List } from "./list.js";
import { STALE_AFTER } from "./live.js";
import { FleetMap } from "./map.js";
import { onLookChange, seriesColour } from "./plot.js";
import { isFollowing, rangeParams } from "./range.js";
import * as state from "./state.js";
import { MOST_TRIPS, flatTrip, tripTable } from "./trips.js";

/** @typedef {import("./map.js").Marker & { ts: string, speed: number | null }} Vehicle */

const POSITIONS_MS = 10_000;
const JOURNEYS_MS = 30_000;
const TRACK_PIXELS = 250;
const SPEED_PIXELS = 186;

/** @param {string | null} device */
const choose = (device) => state.set({ device });

class Fleet {
  /** @type {Map<string, Vehicle>} */
  #vehicles = new Map();
  #table;
  #geofences;

  /**
   * @param {Schemas["TableInfo"]} table
   * @param {import("./map.js").Geofence[]} geofences
   * @param {import("./main.js").Place} place
   */
  constructor(table, geofences, { side, main, signal }) {
    this.#table = table;
    this.#geofences = geofences;
    const describe = (/** @type {string} */ id) => this.#describe(id);
    const pick = (/** @type {string} */ id) => choose(id === state.get("device") ? null : id);
    this.list = new List({ noun: "vehicle", isMultiple: false, describe, pick }, signal);
    this.listCard = new Card("Vehicles", signal);
    this.listCard.body.append(this.list.root);
    this.map = new FleetMap(signal, choose);
    this.mapCard = new Card("Map", signal);
    this.mapCard.body.append(this.map.root);
    this.mapCard.actions.append(button("Whole fleet", () => choose(null)));
    this.tripsCard = new Card("Trips", signal);
    this.tripsCard.body.classList.add("trips");
    this.chart = new Chart(signal, () => SPEED_PIXELS);
    side.append(this.listCard.root);
    main.append(el("div", { class: "pair" }, this.mapCard.root, this.tripsCard.root), this.chart.card.root);

    state.watch(signal, () => this.#show());
    onLookChange(this.mapCard.root, signal, () => this.#show());
    repeat(POSITIONS_MS, signal, () => {
      this.listCard.refresh();
      if (!state.get("device")) this.mapCard.refresh();
    });
    repeat(JOURNEYS_MS, signal, () => {
      if (state.get("device") && isFollowing()) for (const card of [this.mapCard, this.tripsCard]) card.refresh();
    });
  }

  /**
   * Rows carry the table's own column names.
   * @param {Schemas["Role"]} role
   */
  #column(role) {
    return this.#table.fields.find((field) => field.role === role)?.name ?? role;
  }

  /** @param {string} id */
  #describe(id) {
    const vehicle = this.#vehicles.get(id);
    return {
      value: formatNumber(vehicle?.speed),
      note: vehicle ? formatAge(vehicle.ts) : "no fix in the last day",
      isStale: vehicle?.isStale ?? true,
      colour: id === state.get("device") ? seriesColour(0) : undefined,
    };
  }

  /**
   * @param {{ devices: Record<string, any>[] }} positions
   * @returns {Vehicle[]}
   */
  #read({ devices }) {
    const [lon, lat, speed] = [this.#column("longitude"), this.#column("latitude"), this.#column("speed")];
    const [id, time] = [this.#table.keys[0].name, this.#table.time.name];
    return devices.map((row) => ({
      id: String(row[id]),
      position: [row[lon], row[lat]],
      ts: row[time],
      speed: row[speed],
      isStale: row.stale,
    }));
  }

  /** @param {string[]} ids Every vehicle, including those with no recent fix. */
  follow(ids) {
    this.listCard.subtitle.textContent = "latest speed";
    this.listCard.show({
      url: apiUrl(["fleet", "latest"], { stale_after: STALE_AFTER }),
      draw: (positions) => {
        this.#vehicles = new Map(this.#read(positions).map((vehicle) => [vehicle.id, vehicle]));
        this.listCard.offerRows("fleet-latest", positions.devices);
        this.list.setNames([...new Set([...ids, ...this.#vehicles.keys()])]);
      },
    });
  }

  #show() {
    const device = state.get("device");
    this.list.render();
    this.mapCard.title.textContent = device ? "Track" : "Positions";
    for (const part of [this.tripsCard.root, this.chart.card.root, this.mapCard.actions]) part.hidden = !device;
    if (device) return this.#showVehicle(device);
    this.chart.rest("");
    this.tripsCard.rest("");
    this.mapCard.show({
      url: apiUrl(["fleet", "latest"], { stale_after: STALE_AFTER }),
      draw: (positions) => {
        const markers = this.#read(positions);
        this.mapCard.offerRows("fleet-latest", positions.devices);
        this.mapCard.subtitle.textContent = `${counted(markers.length, "vehicle")}; choose one to see its trips`;
        const scene = { name: "fleet", markers, tracks: [], height: Math.max(300, innerHeight - 210) };
        return this.#drawMap(scene, positions.hint ?? "No vehicle has reported a position in the last day.");
      },
    });
  }

  /** @param {string} device */
  #showVehicle(device) {
    const path = ["devices", device];
    const url = apiUrl([...path, "track"], rangeParams());
    const csv = apiUrl([...path, "events"], { ...rangeParams(), order: "asc", format: "csv" });
    this.chart.show({ path, params: { field: this.#column("speed") }, rows: "events" });
    this.mapCard.subtitle.textContent = device;
    this.mapCard.show({
      url,
      csv,
      draw: (/** @type {Schemas["Track"]} */ { features }) => {
        const tracks = features.map((feature) => feature.geometry.coordinates);
        const vehicle = isFollowing() && this.#vehicles.get(device);
        const scene = { name: url, markers: vehicle ? [vehicle] : [], tracks, height: TRACK_PIXELS };
        return this.#drawMap(scene, "This vehicle did not move in this range.");
      },
    });
    this.tripsCard.show({
      url: apiUrl([...path, "trips"], rangeParams()),
      draw: (/** @type {Schemas["Trips"]} */ { trips }) => {
        const km = Math.round(trips.reduce((sum, trip) => sum + trip.distance_m, 0) / 1000);
        const cut = trips.length > MOST_TRIPS ? `; the newest ${MOST_TRIPS} are listed` : "";
        this.tripsCard.subtitle.textContent = `${counted(trips.length, "trip")}, ${formatNumber(km)} km${cut}`;
        this.tripsCard.offerRows(`${device}-trips`, trips.map(flatTrip));
        this.tripsCard.body.replaceChildren(tripTable(trips));
        this.tripsCard.body.hidden = trips.length === 0;
        if (trips.length === 0) this.tripsCard.tell("There are no trips in this range.");
      },
    });
  }

  /**
   * @param {Omit<import("./map.js").Scene, "geofences">} scene
   * @param {string} ifEmpty
   */
  async #drawMap(scene, ifEmpty) {
    this.mapCard.body.hidden = scene.markers.length + scene.tracks.length === 0;
    if (this.mapCard.body.hidden) this.mapCard.tell(ifEmpty);
    else await this.map.draw({ ...scene, geofences: this.#geofences });
  }
}

/** @type {import("./main.js").View} */
export const fleetView = {
  title: "Fleet",
  url: apiUrl(["tables"]),
  /** @param {Schemas["Tables"]} listing */
  async mount({ tables }, place) {
    const table = tables.find((each) => each.serves === "devices");
    if (!table) return "There is no table of vehicle events, or none that this key may read.";
    const [{ devices }, { features }] = await Promise.all(
      ["devices", "geofences"].map((route) => getJson(apiUrl([route]), place.signal)),
    );
    if (devices.length === 0 && !state.get("device")) return "There are no vehicles yet.";
    if (!place.signal.aborted) new Fleet(table, features, place).follow(devices);
  },
};
