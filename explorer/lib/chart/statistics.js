// The statistics that the page offers, and their field.

import { showOrAdd } from "../controls.js";
import { el, labelled, select } from "../dom.js";
import * as state from "../state.js";

/** One that takes a number is its prefix here, and has a usual one. */
export const STATISTICS = [
  ["auto", "Automatic"],
  ["mean", "Mean"],
  ["time_mean", "Time-weighted mean"],
  ["min", "Minimum"],
  ["max", "Maximum"],
  ["p", "Percentile", "95"],
  ["increase", "Meter increase"],
  ["rate", "Meter rate"],
  ["cost", "Cost"],
  ["carbon", "Carbon"],
  ["sum", "Sum"],
  ["integral", "Integral"],
  ["hours_above:", "Hours above", "0"],
  ["hours_below:", "Hours below", "0"],
  ["degree_days_above:", "Degree days above", "22"],
  ["degree_days_below:", "Degree days below", "15.5"],
  ["count", "Count"],
  ["coverage", "Share with readings"],
  ["rejected", "Rejected readings"],
];
export const CHARTED = [
  ["", "Readings"],
  ...STATISTICS,
  ["expected_mean", "Expected mean"],
  ["expected_increase", "Expected meter increase"],
];

/** @param {string} agg */
function partsOf(agg) {
  const option = CHARTED.find(([name, , usual]) =>
    usual ? agg.startsWith(name) && Number.isFinite(Number(agg.slice(name.length))) : name === agg,
  );
  const [name = agg, title = agg, usual] = option ?? [];
  return { name, title, number: usual && agg.slice(name.length) };
}

/** @param {string} agg */
export function statisticName(agg) {
  const { title, number } = partsOf(agg);
  return number ? `${title} ${number}` : title;
}

/**
 * @param {string[][]} options The first is the default.
 * @param {AbortSignal} signal
 */
export function statisticFields(options, signal) {
  const number = el("input", { type: "number", step: "any", class: "number" });
  const control = select("Statistic", options, (name) => {
    const usual = options.find(([other]) => other === name)?.[2] ?? "";
    state.set({ stat: name + usual || null });
  });
  number.addEventListener("change", () => number.value && state.set({ stat: control.value + number.value }));
  const numberField = labelled("Limit", number);
  state.watch(signal, () => {
    const parts = partsOf(state.get("stat") || options[0][0]);
    showOrAdd(control, parts.name);
    [number.value, numberField.hidden] = [parts.number ?? "", parts.number === undefined];
    numberField.children[0].textContent = parts.name === "p" ? "Percent" : "Limit";
  });
  return [labelled("Statistic", control), numberField];
}
