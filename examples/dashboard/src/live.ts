// The panels that one stream keeps up to date.

import uPlot from "uplot";
import { BLUE, chart, panel } from "./chart";
import { api, baseUrl, currentToken, dataOf, report, type Schemas } from "./client";

type Point = Schemas["PointOfSite"];
type Sample = [time: number, value: number | null];

const DEMAND = "MTR-MAIN.KW";
const ROOMS = "ROOM-*";
const MOST_SAMPLES = 2_000;
const RETRY_MS = 2_000;

const plot = chart("live", [{ label: "kW", stroke: BLUE }]);
let samples: Sample[] = [];
const tiles = new Map<string, HTMLOutputElement>();
const vehicles = new Map<string, HTMLTableRowElement>();

function draw(next: Sample[]): void {
  samples = next.slice(-MOST_SAMPLES);
  plot.setData([samples.map(([time]) => time), samples.map(([, value]) => value)]);
  panel("live").dataset.newest = String(samples.at(-1)?.[0]);
}

/** A snapshot starts the chart again. Its past ends where the stream begins, so no reading comes twice. */
async function restart(newest: Point | undefined): Promise<void> {
  draw([]);
  const query = { point: [DEMAND], from: "now-30m", to: newest?.ts ?? "now", width: plot.width };
  const call = api.GET("/v1/sites/{site}/trend", { params: { path: { site: "HQ" }, query } });
  const [{ ts, value }] = (await dataOf(call)).series;
  draw([...ts.map((time, index): Sample => [time, value[index]]), ...samples]);
}

function showVehicle({ device_id, name, lat, lon, speed }: Schemas["Row"]): void {
  const row = vehicles.get(String(device_id)) ?? panel("vehicles").querySelector("tbody")!.insertRow();
  vehicles.set(String(device_id), row);
  row.replaceChildren();
  for (const value of [name ?? device_id, lat, lon, speed]) row.insertCell().textContent = String(value ?? "");
}

function show({ points, devices }: Schemas["StreamData"]): void {
  report();
  for (const { point_id, ts, value, unit } of points) {
    if (point_id === DEMAND && ts) draw([...samples, [Date.parse(ts), value]]);
    const tile = tiles.get(point_id);
    if (tile) tile.textContent = `${value ?? "–"} ${unit ?? ""}`;
  }
  devices.forEach(showVehicle);
}

async function addTiles(): Promise<void> {
  const query = { match: [ROOMS], from: "now-1d", width: 24 };
  const { series } = await dataOf(api.GET("/v1/sites/{site}/trend", { params: { path: { site: "Tower" }, query } }));
  const hidden = { show: false };
  const bare = { width: 128, height: 28, axes: [hidden, hidden], cursor: hidden, legend: hidden };
  for (const { name, ts, value } of series) {
    const [tile, output] = [document.createElement("li"), document.createElement("output")];
    tile.append(name, output);
    panel("tiles").append(tile);
    tiles.set(name, output);
    new uPlot({ ...bare, ms: 1, series: [{}, { stroke: BLUE, points: hidden }] }, [ts, value], tile);
  }
}

/** `EventSource` reconnects by itself, but with the token that it began with. A new token takes a new one. */
async function listen(lastEventId = "", ended?: string): Promise<void> {
  const token = await currentToken(ended);
  const query = `site=HQ&site=Tower&point=${DEMAND}&match=${ROOMS}&device=*&rows=all`;
  const stream = new EventSource(`${baseUrl}/v1/stream?${query}&last_event_id=${lastEventId}&access_token=${token}`);
  function take(event: MessageEvent<string>): void {
    const data: Schemas["StreamData"] = JSON.parse(event.data);
    lastEventId = event.lastEventId;
    if (event.type === "snapshot") {
      void restart(data.points.find(({ site, point_id }) => site === "HQ" && point_id === DEMAND));
    }
    show(data);
  }
  function renew(): void {
    stream.close();
    void listen(lastEventId, token);
  }
  stream.addEventListener("snapshot", take);
  stream.addEventListener("update", take);
  stream.addEventListener("unavailable", (event) => report(JSON.parse(event.data).detail));
  stream.addEventListener("expired", renew);
  stream.addEventListener("error", () => stream.readyState === EventSource.CLOSED && setTimeout(renew, RETRY_MS));
}

export async function follow(): Promise<void> {
  await addTiles();
  await listen();
}
