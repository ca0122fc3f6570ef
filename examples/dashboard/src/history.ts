// The panels that one request fills, or two for a stack.

import uPlot from "uplot";
import { BLUE, ORANGE, PALE, bars, chart, fromZero } from "./chart";
import { api, dataOf, tz } from "./client";

const HQ = { site: "HQ" };
const CO2 = ["L3-Z04.CO2"];

export async function showTrend(): Promise<void> {
  let request = new AbortController();
  async function load(from = "now-7d", to = "now"): Promise<void> {
    request.abort();
    request = new AbortController();
    const query = { point: CO2, from, to, width: plot.width, agg: ["max", "mean", "min"] };
    const call = api.GET("/v1/sites/{site}/aggregates", { params: { path: HQ, query }, signal: request.signal });
    const { ts = [], series: [line] } = await dataOf(call);
    plot.setData([ts, line.max ?? [], line.mean ?? [], line.min ?? []]);
  }
  function zoom({ select }: uPlot): void {
    const timeAt = (pixel: number): string => String(plot.posToVal(pixel, "x"));
    if (select.width > 0) void load(timeAt(select.left), timeAt(select.left + select.width));
  }
  const edge = { stroke: PALE, points: { show: false } };
  const series = [{ label: "Highest", ...edge }, { label: "Mean", stroke: BLUE }, { label: "Lowest", ...edge }];
  const plot = chart("trend", series, { bands: [{ series: [1, 3], fill: PALE }], hooks: { setSelect: [zoom] } });
  plot.over.addEventListener("dblclick", () => void load());
  await load();
}

/** The service adds the sites up. HQ's bar stands in front of that total, and what shows above it is the rest. */
export async function showBars(): Promise<void> {
  const days = { point: ["MTR-MAIN.KWH"], from: "now-7d/d", to: "now/d", step: "1d", tz, agg: ["increase"] };
  const ofAll = { ...days, site: ["*"], combine: "sum" as const, compare: ["-1w"] };
  const [all, hq] = await Promise.all([
    dataOf(api.GET("/v1/aggregates", { params: { query: ofAll } })),
    dataOf(api.GET("/v1/sites/{site}/aggregates", { params: { path: HQ, query: days } })),
  ]);
  const series = [
    { label: "With the warehouse", fill: PALE, ...bars },
    { label: "HQ", fill: BLUE, ...bars },
    { label: "Both, a week before", stroke: ORANGE, width: 2 },
  ];
  const [total] = all.series;
  const before = total["increase@-1w"] as (number | null)[];
  const plot = chart("bars", series, { scales: { y: fromZero } });
  plot.setData([all.ts ?? [], total.increase ?? [], hq.series[0].increase ?? [], before]);
}

export async function showStates(): Promise<void> {
  const steps = { label: "Running", fill: BLUE, paths: uPlot.paths.stepped!({ align: 1 }), points: { show: false } };
  const plot = chart("states", [steps], { height: 120, axes: [{}, { show: false }], scales: { y: { range: [0, 1] } } });
  const query = { point: ["PUMP-1.RUN"], from: "now-1d", width: plot.width };
  const call = api.GET("/v1/sites/{site}/states", { params: { path: { site: "Warehouse" }, query } });
  const [{ spans }] = (await dataOf(call)).series;
  const levels = spans.map(({ value }) => (value === null ? null : Number(value)));
  plot.setData([spans.flatMap(({ from, to }) => [from, to]), levels.flatMap((level) => [level, level])]);
}

export async function showHistogram(): Promise<void> {
  const statistic = "histogram:400:1000:6";
  const labels = ["Less", "400", "500", "600", "700", "800", "900", "More"];
  const query = { point: CO2, from: "now-7d", step: "all", agg: [statistic] };
  const { series } = await dataOf(api.GET("/v1/sites/{site}/aggregates", { params: { path: HQ, query } }));
  const [counts] = series[0][statistic] as number[][];
  const places = [...labels.keys()];
  const plot = chart("histogram", [{ label: "Readings", fill: BLUE, ...bars }], {
    scales: { x: { time: false, range: [-0.5, 7.5] }, y: fromZero },
    axes: [{ splits: places, values: labels }, {}],
    legend: { show: false },
  });
  plot.setData([places, counts]);
}
