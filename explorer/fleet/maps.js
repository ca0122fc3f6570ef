// The cards with a map: where every vehicle is or was, and one vehicle's track.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { csvUrl } from "../lib/csv.js";
import { button, el, labelled, timeInput } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { labelParams } from "../lib/labels.js";
import { STALE_AFTER } from "../lib/live.js";
import { asTyped, parseTyped } from "../lib/periods.js";
import { onLookChange } from "../lib/plot.js";
import { bounds, isFollowing, rangeParams, zone } from "../lib/range.js";
import * as state from "../lib/state.js";
import { formatTime, iso } from "../lib/time.js";
import { HOW_TO_TYPE } from "../lib/toolbar.js";
import { FleetMap } from "./map.js";
import { POSITIONS_MS } from "./vehicles.js";

/** @typedef {import("./map.js").Geofence} Geofence */

const TRACK_PIXELS = 300;

/** The time of the positions: the one that was typed, or else the range's end. NaN is now. */
function positionsTime() {
  const typed = Date.parse(state.get("at") ?? "");
  return Number.isNaN(typed) && !isFollowing() ? bounds().to : typed;
}

/** @param {AbortSignal} signal */
function timeForm(signal) {
  const input = timeInput();
  const live = button("Live", () => state.set({ at: null, end: null, from: null, to: null }));
  const form = el("form", { class: "row" }, labelled("At", input), el("button", {}, "Show"), live);
  form.addEventListener("input", () => input.setCustomValidity(""));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const time = parseTyped(input.value, zone())?.from;
    if (time !== undefined) return state.set({ at: iso(time) });
    input.setCustomValidity(HOW_TO_TYPE);
    input.reportValidity();
  });
  state.watch(signal, () => {
    live.hidden = Number.isNaN(positionsTime());
    input.value = live.hidden ? "" : asTyped(positionsTime(), zone());
  });
  return form;
}

/**
 * A card with a map, which `show` fills now and whenever the state or the width changes.
 * @param {Card} card
 * @param {AbortSignal} signal
 * @param {(map: FleetMap) => void} show
 */
function withMap(card, signal, show) {
  const map = new FleetMap(signal, (device) => state.set({ device }));
  card.body.append(map.root);
  state.watch(signal, () => show(map));
  onLookChange(card.root, signal, () => show(map));
  return card;
}

/**
 * @param {import("./vehicles.js").Roster} roster
 * @param {Geofence[]} geofences
 * @param {AbortSignal} signal
 */
export function positionsCard(roster, geofences, signal) {
  const card = new Card("Positions", signal, POSITIONS_MS);
  card.actions.append(timeForm(signal));
  return withMap(card, signal, (map) => {
    const time = positionsTime();
    const isLive = Number.isNaN(time);
    const [path, params] = [
      ["fleet", "latest"],
      { ...labelParams(), stale_after: STALE_AFTER, at: isLive ? null : iso(time) },
    ];
    const when = isLive ? "now" : `at ${formatTime(time, zone())}`;
    /** @param {{ devices: Record<string, any>[] }} positions */
    function draw(positions) {
      const markers = roster.fixesOf(positions);
      card.subtitle.textContent = `${counted(markers.length, "vehicle")} ${when}`;
      if (markers.length === 0) return card.showNothing(`No vehicle has a position ${when}, or in the day before.`);
      return map.draw({ name: when, markers, tracks: [], geofences, height: Math.max(300, innerHeight - 270) });
    }
    card.show({ url: apiUrl(path, params), csv: csvUrl(path, params), isLive, draw });
  });
}

/**
 * @param {string} device
 * @param {Geofence[]} geofences
 * @param {AbortSignal} signal
 */
export function trackCard(device, geofences, signal) {
  const card = new Card("Track", signal);
  return withMap(card, signal, (map) => {
    const url = apiUrl(["devices", device, "track"], rangeParams());
    const csv = csvUrl(["devices", device, "events"], { ...rangeParams(), order: "asc" });
    /** @param {Schemas["Track"]} track */
    function draw({ features }) {
      const tracks = features.map((feature) => feature.geometry.coordinates);
      if (tracks.length === 0) return card.showNothing("Its fixes in this range show no travel.");
      return map.draw({ name: url, markers: [], tracks, geofences, height: TRACK_PIXELS });
    }
    card.show({ url, csv, isLive: isFollowing(), draw });
  });
}
