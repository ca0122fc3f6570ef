// The card that lists a table's series, each with its latest value, and finds one by its keys.

import { apiUrl, getJson } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { el, labelled, suggest } from "../lib/dom.js";
import { byName, formatAge, formatNumber } from "../lib/format.js";
import { List } from "../lib/list.js";
import { seriesColour } from "../lib/plot.js";
import { arriving } from "../lib/range.js";
import * as state from "../lib/state.js";

const MOST_SUGGESTED = 500;
const MOST_LISTED = "20000";

/** @param {Schemas["TableInfo"]} table */
export const keyParams = (table) => table.keys.map((key) => `key.${key.name}`);

/**
 * @param {Schemas["TableInfo"]} table
 * @param {(keys: string[]) => void} choose
 * @param {AbortSignal} signal
 */
function keysForm(table, choose, signal) {
  const inputs = table.keys.map(({ type }) =>
    el("input", { required: "", placeholder: type, autocapitalize: "off", autocomplete: "off" }),
  );
  const suggestions = el("div", { hidden: "" });
  const root = el(
    "form",
    { class: "keys" },
    ...inputs.map((input, key) => labelled(table.keys[key].name, input)),
    el("button", {}, "Show"),
    suggestions,
  );
  root.addEventListener("submit", (event) => {
    event.preventDefault();
    choose(inputs.map((input) => input.value.trim()));
  });
  state.watch(signal, () => keyParams(table).forEach((name, key) => (inputs[key].value = state.get(name) ?? "")));
  /** @param {string[][]} series */
  function offer(series) {
    const valuesOf = (/** @type {number} */ key) =>
      [...new Set(series.map((keys) => keys[key]))].slice(0, MOST_SUGGESTED);
    suggestions.replaceChildren(...inputs.map((input, key) => suggest(input, valuesOf(key))));
  }
  return { root, offer };
}

/**
 * @param {Schemas["TableInfo"]} table
 * @param {Map<string, string>} names Of the vehicles, by id.
 * @param {() => string} field The one whose latest value is shown.
 * @param {() => void} open Is called once a series has been chosen.
 * @param {AbortSignal} signal
 * @returns {HTMLElement[]}
 */
export function seriesCards(table, names, field, open, signal) {
  /** @type {Map<string, Schemas["Row"]>} By the JSON of its keys. */
  let latest = new Map();
  /** @param {string[]} keys */
  function choose(keys) {
    const newest = latest.get(JSON.stringify(keys))?.[table.time.name];
    state.set({
      table: table.name,
      ...Object.fromEntries(keyParams(table).map((name, key) => [name, keys[key]])),
      ...arriving(newest ? String(newest) : null),
    });
    open();
  }
  /** @param {string} id */
  function describe(id) {
    const row = latest.get(id) ?? {};
    const [value, isChosen] = [row[field()], id === JSON.stringify(keyParams(table).map(state.get))];
    const note = latest.has(id) ? `${field()} · ${formatAge(String(row[table.time.name]))}` : "no row in the cluster";
    return {
      value: typeof value === "number" ? formatNumber(value) : String(value ?? "–"),
      note,
      colour: isChosen ? seriesColour(0) : undefined,
    };
  }
  const list = new List(
    { nouns: ["series", "series"], isMultiple: false, isInLink: true, describe, pick: (id) => choose(JSON.parse(id)) },
    signal,
  );
  const [card, form, path] = [
    new Card("Series", signal),
    keysForm(table, choose, signal),
    ["tables", table.name, "latest"],
  ];
  card.body.append(list.root);
  /** @param {Record<string, unknown>} row */
  const keysOf = (row) => table.keys.map(({ name }) => names.get(String(row[name])) ?? String(row[name]));
  /**
   * @param {Schemas["LatestRows"]} answer
   * @param {{ series: Record<string, unknown>[] }} listing It also has those that only the archive has.
   */
  function draw({ rows }, listing) {
    latest = new Map(rows.map((row) => [JSON.stringify(keysOf(row)), row]));
    const others = listing.series.map(keysOf).filter((keys) => !latest.has(JSON.stringify(keys)));
    const series = [...rows.map(keysOf), ...others];
    if (series.length === 0) return card.showNothing("This table has no rows.");
    const entries = series.map((keys) => ({ id: JSON.stringify(keys), title: keys.join(" / ") || table.name }));
    list.setItems(entries.sort((a, b) => byName(a.title, b.title)));
    form.offer(series);
  }
  card.show({
    url: apiUrl(path),
    file: { path, params: {}, isRaw: true },
    isLive: true,
    extra: (_, own) => getJson(apiUrl(["tables", table.name, "series"], { limit: MOST_LISTED }), own),
    draw,
  });
  state.watch(signal, () => list.render());
  return [card.root, form.root];
}
