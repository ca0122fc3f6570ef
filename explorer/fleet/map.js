// Positions, tracks and geofences on plain longitude and latitude axes, so no tile server is needed.

import { button, el } from "../lib/dom.js";
import { LABEL_GAP, Plot, axisStyle, plainText, seriesColour, themeColour } from "../lib/plot.js";

/** @typedef {{ id: string, name: string, position: number[], isStale: boolean }} Marker */
/** @typedef {{ properties?: { name?: unknown }, geometry: { type: string, coordinates: any } }} Geofence */

/**
 * @typedef {object} Scene
 * @property {string} name The user's zoom lasts for as long as this stays the same.
 * @property {Marker[]} markers
 * @property {number[][][]} tracks
 * @property {Geofence[]} geofences
 * @property {number} height
 */

const SMALLEST_MARGIN_DEGREES = 0.004;
const MOST_LABELS = 30;
/** Markers that are nearer than this share of the map would cover each other's names. */
const NEAR_SHARE = 0.05;
const MOST_PARTED = 500;

/**
 * Several lines of `[lon, lat]` as one trace, with nulls between them.
 * @param {number[][][]} lines
 */
function joined(lines) {
  const [x, y] = [0, 1].map((axis) => lines.flatMap((line) => [...line.map((position) => position[axis]), null]));
  return { x, y };
}

/**
 * @param {number[][]} positions
 * @param {number} axis
 */
function extent(positions, axis) {
  const low = positions.reduce((least, position) => Math.min(least, position[axis]), Infinity);
  const high = positions.reduce((most, position) => Math.max(most, position[axis]), -Infinity);
  const margin = Math.max(SMALLEST_MARGIN_DEGREES, (high - low) * 0.12);
  return [low - margin, high + margin];
}

/**
 * @param {Geofence} geofence
 * @returns {number[][][][]}
 */
const polygonsOf = ({ geometry: { type, coordinates } }) =>
  type === "MultiPolygon" ? coordinates : type === "Polygon" ? [coordinates] : [];

/**
 * Vehicles that stand together share a marker. In a large fleet, only those within some metres do.
 * @param {Marker[]} markers
 * @param {number} width Of the map, in degrees.
 */
function clustered(markers, width) {
  /** @type {Map<unknown, Marker[]>} */
  const clusters = new Map();
  for (const marker of markers) {
    const isNear = (/** @type {Marker[]} */ [first]) =>
      first.position.every((degrees, axis) => Math.abs(degrees - marker.position[axis]) < width * NEAR_SHARE);
    const key =
      markers.length > MOST_PARTED
        ? marker.position.map((degrees) => degrees.toFixed(3)).join()
        : ([...clusters.values()].find(isNear)?.[0] ?? marker);
    if (!clusters.get(key)?.push(marker)) clusters.set(key, [marker]);
  }
  return [...clusters.values()];
}

/** @param {Marker[]} cluster */
function clusterName([first, ...others]) {
  return others.length ? `${first.name} and ${others.length} more` : first.name + (first.isStale ? " (stale)" : "");
}

export class FleetMap {
  /** @type {Marker[][]} */
  #clusters = [];
  #together = el("p", { class: "remark together", role: "status" });
  #plot;

  /**
   * @param {AbortSignal} signal
   * @param {(id: string) => void} pick
   */
  constructor(signal, pick) {
    const open = (/** @type {Marker[]} */ cluster) => {
      if (cluster.length === 1) return pick(cluster[0].id);
      this.#together.replaceChildren("Here are:", ...cluster.map(({ id, name }) => button(name, () => pick(id))));
    };
    this.#plot = new Plot(signal, (figure) =>
      figure.on(
        "plotly_click",
        ({ points: [{ customdata }] }) => typeof customdata === "number" && open(this.#clusters[customdata]),
      ),
    );
    this.root = el("div", {}, this.#plot.element, this.#together);
  }

  /** @param {Scene} scene It needs a marker or a track. */
  draw({ name, markers, tracks, geofences, height }) {
    const shown = tracks.length ? tracks.flat() : markers.map((marker) => marker.position);
    const [lon, lat] = [extent(shown, 0), extent(shown, 1)];
    const clusters = (this.#clusters = clustered(markers, Math.min(lon[1] - lon[0], lat[1] - lat[0])));
    const fences = geofences.flatMap((fence) =>
      polygonsOf(fence).map((rings) => ({ rings, name: String(fence.properties?.name ?? "") })),
    );
    const bgcolor = `${themeColour("surface")}cc`;
    const labels = (fences.length > MOST_LABELS ? [] : fences).map(({ rings: [outline], name }) => {
      const [west, east] = extent(outline, 0);
      const north = outline.reduce((most, position) => Math.max(most, position[1]), -90);
      return { x: (west + east) / 2, y: north, yshift: 9, text: plainText(name), showarrow: false, bgcolor };
    });
    const axis = { ...axisStyle(), ticksuffix: "°", nticks: 7, ...LABEL_GAP };
    // A degree of longitude shrinks with the cosine of the latitude.
    const scaleratio = 1 / Math.max(0.05, Math.cos(((lat[0] + lat[1]) / 2) * (Math.PI / 180)));
    return this.#plot.draw(
      [
        {
          ...joined(fences.flatMap(({ rings }) => rings)),
          mode: "lines",
          fill: "toself",
          fillcolor: `${seriesColour(2)}1c`,
          line: { color: seriesColour(2), width: 1 },
          hoverinfo: "skip",
        },
        { ...joined(tracks), mode: "lines", line: { color: seriesColour(0), width: 2 }, hoverinfo: "skip" },
        {
          x: clusters.map(([{ position }]) => position[0]),
          y: clusters.map(([{ position }]) => position[1]),
          customdata: [...clusters.keys()],
          text: clusters.map((cluster) => plainText(clusterName(cluster))),
          mode: clusters.length > MOST_LABELS ? "markers" : "text+markers",
          textposition: "bottom center",
          hoverinfo: "text",
          marker: {
            size: clusters.map((cluster) => (clusters.length > 200 ? 7 : 13) * (cluster.length > 1 ? 1.5 : 1)),
            color: clusters.map((cluster) =>
              cluster.every(({ isStale }) => isStale) ? themeColour("muted") : seriesColour(1),
            ),
            line: { color: themeColour("surface"), width: 1.5 },
          },
        },
      ],
      {
        xaxis: { ...axis, range: lon },
        yaxis: { ...axis, range: lat, scaleanchor: "x", scaleratio },
        annotations: labels,
        height,
        margin: { l: 60, r: 20, t: 8, b: 30 },
        dragmode: "pan",
        hovermode: "closest",
        uirevision: name,
      },
      { scrollZoom: true, doubleClick: "reset" },
    );
  }
}
