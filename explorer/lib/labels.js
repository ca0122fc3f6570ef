// The labels of the catalog, as filters. The state has one as `label=key=value`.

import * as state from "./state.js";

/** @typedef {{ unit?: string | null, labels?: Record<string, string> }} Labelled */

/** More values than this are names, which the search finds better. */
const MOST_VALUES = 200;

/**
 * The unit counts as a label, as it does in the API.
 * @param {Labelled} item
 * @returns {Record<string, string>}
 */
export const labelsOf = ({ unit, labels }) => ({ ...labels, ...(unit && { unit }) });

/**
 * Each key, with its values.
 * @param {Iterable<Labelled>} items
 */
export function labelValues(items) {
  /** @type {Map<string, Set<string>>} */
  const values = new Map();
  for (const item of items) {
    for (const [key, value] of Object.entries(labelsOf(item)))
      values.set(key, (values.get(key) ?? new Set()).add(value));
  }
  return new Map([...values].sort(([a], [b]) => a.localeCompare(b)));
}

/** @param {Iterable<Labelled>} items */
export function labelOptions(items) {
  const usable = [...labelValues(items)].filter(([, values]) => values.size <= MOST_VALUES);
  const pairs = usable.flatMap(([key, values]) => [...values].sort().map((value) => `${key}=${value}`));
  return [["", "Any"], ...pairs.map((pair) => [pair, pair.replace("=", ": ")])];
}

function chosenLabel() {
  const [key, ...rest] = (state.get("label") ?? "").split("=");
  return key ? { key, value: rest.join("=") } : undefined;
}

/** @returns {(item: Labelled) => boolean} */
export function labelFilter() {
  const label = chosenLabel();
  return (item) => !label || (labelsOf(item)[label.key] ?? "") === label.value;
}

export function labelParams() {
  const label = chosenLabel();
  return label ? { [`label.${label.key}`]: label.value } : {};
}
