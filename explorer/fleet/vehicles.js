// The card that lists the vehicles by name, each with its latest speed.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { openChoiceField } from "../lib/controls.js";
import { bringIntoView, el } from "../lib/dom.js";
import { byName, formatAge, withUnit } from "../lib/format.js";
import { labelFilter, labelOptions, labelsOf } from "../lib/labels.js";
import { List } from "../lib/list.js";
import { seriesColour } from "../lib/plot.js";
import * as state from "../lib/state.js";

/** @typedef {import("./map.js").Marker & { ts: string, speed: number | null }} Fix */

export const POSITIONS_MS = 10_000;
export const STALE_AFTER = "15m";

/** What is known of the fleet's table and its vehicles. */
export class Roster {
  /**
   * @param {Schemas["TableInfo"]} table
   * @param {Schemas["Devices"]} listing
   */
  constructor(table, { devices, vehicles = [], settings }) {
    this.settings = settings;
    this.table = table;
    /** @type {Map<string, Schemas["VehicleInfo"]>} */
    this.vehicles = new Map(devices.map((device_id) => [device_id, { device_id, labels: {} }]));
    for (const vehicle of vehicles) this.vehicles.set(vehicle.device_id, vehicle);
  }

  /** @param {string} id */
  nameOf(id) {
    return this.vehicles.get(id)?.name ?? id;
  }

  /**
   * For the name of a vehicle's file.
   * @param {string} id
   */
  namesOf(id) {
    return new Map([[id, this.nameOf(id)]]);
  }

  /**
   * Rows carry the table's own column names.
   * @param {Schemas["Role"]} role
   */
  column(role) {
    return this.table.fields.find((field) => field.role === role)?.name;
  }

  /**
   * @param {{ devices: Record<string, any>[] }} positions
   * @returns {Fix[]}
   */
  fixesOf({ devices }) {
    const [lon = "", lat = "", speed = ""] = [this.column("longitude"), this.column("latitude"), this.column("speed")];
    return devices.map((row) => {
      const [id, ts] = [String(row[this.table.keys[0].name]), row[this.table.time.name]];
      return { id, name: this.nameOf(id), position: [row[lon], row[lat]], ts, speed: row[speed], isStale: row.stale };
    });
  }
}

/**
 * @param {Roster} roster
 * @param {HTMLElement} place Where a vehicle is shown.
 * @param {AbortSignal} signal
 */
export function vehiclesCard(roster, place, signal) {
  /** @type {Map<string, Fix>} */
  let fixes = new Map();
  /** @param {string} id */
  function describe(id) {
    const fix = fixes.get(id);
    const colour = id === state.get("device") ? seriesColour(0) : undefined;
    const note = fix ? formatAge(fix.ts) : "no fix in the last day";
    return {
      value: withUnit(fix?.speed, roster.settings.speed_unit),
      note,
      trouble: fix?.isStale ? "stale" : undefined,
      colour,
    };
  }
  /** @param {string} id */
  function pick(id) {
    state.set({ device: id === state.get("device") ? null : id });
    bringIntoView(place);
  }
  const list = new List({ nouns: ["vehicle", "vehicles"], isMultiple: false, isInLink: true, describe, pick }, signal);
  function filter() {
    const hasLabel = labelFilter();
    const all = [...new Set([...roster.vehicles.keys(), ...fixes.keys()])];
    const ids = all.filter((id) => hasLabel(roster.vehicles.get(id) ?? {}));
    const keywords = (/** @type {string} */ id) => Object.values(labelsOf(roster.vehicles.get(id) ?? {})).join(" ");
    const entries = ids.map((id) => ({ id, title: roster.nameOf(id), keywords: keywords(id) }));
    list.setItems(
      entries.sort((a, b) => byName(a.title, b.title)),
      all.length,
    );
  }
  const card = new Card("Vehicles", signal, POSITIONS_MS);
  const labels = labelOptions(roster.vehicles.values());
  if (labels.length > 1)
    card.body.append(el("div", { class: "filters" }, openChoiceField("Label", "label", labels, signal)));
  card.body.append(list.root);
  card.show({
    url: apiUrl(["fleet", "latest"], { stale_after: STALE_AFTER }),
    file: { path: ["fleet", "latest"], params: { stale_after: STALE_AFTER }, isRaw: true },
    isLive: true,
    draw(positions) {
      card.subtitle.textContent = "latest speed";
      fixes = new Map(roster.fixesOf(positions).map((fix) => [fix.id, fix]));
      filter();
    },
  });
  state.watch(signal, filter);
  return card;
}
