// The cards with a map: where every vehicle is or was, and one vehicle's track.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { latestDataButton } from "../lib/chart/latest_data.js";
import { button, el, labelled, timeInput } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { labelParams } from "../lib/labels.js";
import { onLookChange } from "../lib/plot.js";
import { UNTYPED, askedZone, isFollowing, rangeParams, zone } from "../lib/range.js";
import * as state from "../lib/state.js";
import { asTyped } from "../lib/time.js";
import { FleetMap } from "./map.js";
import { POSITIONS_MS, STALE_AFTER } from "./vehicles.js";

/** @typedef {import("./map.js").Geofence} Geofence */

const TRACK_PIXELS = 300;

export const WHOLE_FLEET = { path: ["devices"], params: {}, rows: /** @type {const} */ ("events") };

/** The time of the positions: the one that was typed, or else the range's end. With none, they are live. */
const positionsTime = () => state.get("at") ?? rangeParams().to;

/** @param {string} time */
const spelled = (time) =>
  time.endsWith("/end") ? `the end of ${time.slice(0, -"/end".length)}` : asTyped(time, zone());

/** @param {AbortSignal} signal */
function timeForm(signal) {
  const input = timeInput();
  const live = button("Live", () => state.set({ end: null, range: null, ...UNTYPED }));
  const form = el("form", { class: "row" }, labelled("At", input), el("button", {}, "Show"), live);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    state.set({ at: input.value.trim() || null });
  });
  state.watch(signal, () => {
    live.hidden = !positionsTime();
    input.value = asTyped(state.get("at") ?? "", zone());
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
    const isLive = !time;
    const [path, params] = [
      ["fleet", "latest"],
      { ...labelParams(), stale_after: STALE_AFTER, at: time, tz: askedZone() },
    ];
    const when = time ? `at ${spelled(time)}` : "now";
    /** @param {{ devices: Record<string, any>[] }} positions */
    function draw(positions) {
      const markers = roster.fixesOf(positions);
      card.subtitle.textContent = `${counted(markers.length, "vehicle")} ${when}`;
      if (markers.length === 0)
        return card.showNothing(
          `No vehicle has a position ${when}, or in the day before.`,
          latestDataButton(card, WHOLE_FLEET, signal),
        );
      return map.draw({ name: when, markers, tracks: [], geofences, height: Math.max(300, innerHeight - 270) });
    }
    card.show({ url: apiUrl(path, params), file: { path, params, isRaw: true }, isLive, draw });
  });
}

/**
 * @param {string} device
 * @param {import("./vehicles.js").Roster} roster
 * @param {Geofence[]} geofences
 * @param {AbortSignal} signal
 */
export function trackCard(device, roster, geofences, signal) {
  const card = new Card("Track", signal);
  return withMap(card, signal, (map) => {
    const url = apiUrl(["devices", device, "track"], rangeParams());
    const params = { ...rangeParams(), order: "asc" };
    const file = { path: ["devices", device, "events"], params, isRaw: true, names: roster.namesOf(device) };
    /** @param {Schemas["Track"]} track */
    function draw({ features }) {
      const tracks = features.map((feature) => feature.geometry.coordinates);
      if (tracks.length === 0) return card.showNothing("Its fixes in this range show no travel.");
      return map.draw({ name: url, markers: [], tracks, geofences, height: TRACK_PIXELS });
    }
    card.show({ url, file, isLive: isFollowing(), draw });
  });
}
