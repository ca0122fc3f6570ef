// The tables view: any configured table, its series, a chart of some fields of one, and its rows.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { fieldCards } from "../lib/chart/fields.js";
import { boxesField, choiceField, chosen, reopenOn } from "../lib/controls.js";
import { bringIntoView, el } from "../lib/dom.js";
import * as state from "../lib/state.js";
import { Rows } from "./rows.js";
import { keyParams, seriesCards } from "./series.js";

/** @param {Schemas["TableInfo"]} table */
function chosenFields({ fields }) {
  const first = fields.find((field) => field.numeric && field.type !== "boolean") ?? fields.at(0);
  return state.get("field") || !first ? state.getAll("field") : [first.name];
}

/** @param {Schemas["TableInfo"]} table */
function layoutOf({ bucket, shards, rollup }) {
  const layout = [
    bucket ? `${bucket} buckets` : "No buckets",
    shards > 1 && `${shards} shards`,
    rollup && "hourly rollups",
  ];
  return layout.filter(Boolean).join(" · ");
}

/**
 * @param {Schemas["TableInfo"]} table
 * @param {Map<string, string>} names
 * @param {AbortSignal} signal
 */
function seriesPage(table, names, signal) {
  const keys = Object.fromEntries(keyParams(table).map((name) => [name, state.getAll(name)]));
  if (Object.values(keys).some((values) => values.length === 0)) {
    const card = new Card("Chart", signal);
    card.rest("Choose a series, or give a value for each key.");
    return [card.root];
  }
  const [rows, fields] = [new Rows(signal), () => chosenFields(table)];
  state.watch(signal, () => rows.show(table, keys, names));
  const series = { path: ["tables", table.name], params: keys, rows: /** @type {const} */ ("rows"), names };
  const boxes = boxesField(
    "Fields",
    "field",
    table.fields.map(({ name }) => name),
    fields,
    signal,
  );
  return [
    el("div", { class: "inline" }, boxes),
    ...fieldCards(table, series, fields, { table: table.name, ...keys }, signal),
    rows.card.root,
  ];
}

/** @type {import("../main.js").View} */
export const tablesView = {
  title: "Tables",
  urls: [apiUrl(["tables"])],
  /** @param {[Schemas["Tables"]]} listings */
  more: ([{ tables }]) => (tables.some((table) => table.serves === "devices") ? [apiUrl(["devices"])] : []),
  /** @param {[Schemas["Tables"], Schemas["Devices"] | undefined]} listings */
  mount([{ tables }, fleet], { side, main, signal }) {
    if (tables.length === 0) return "There are no tables that this key may read.";
    // The user's own tables come first.
    const options = tables
      .toSorted((a, b) => Number(Boolean(a.serves)) - Number(Boolean(b.serves)))
      .map(({ name }) => [name]);
    const resets = Object.fromEntries(["field", "driver", ...tables.flatMap(keyParams)].map((name) => [name, null]));
    const [picker, place] = [choiceField("Table", "table", options, signal, resets), el("div", { class: "stack" })];
    const vehicles = (fleet?.vehicles ?? []).map(
      ({ device_id, name }) => /** @type {const} */ ([device_id, name ?? device_id]),
    );
    main.append(place);
    side.append(picker);
    reopenOn(
      () => chosen("table", options),
      signal,
      (name, life) => {
        const table = tables.find((each) => each.name === name) ?? tables[0];
        const names = new Map(table.serves === "devices" ? vehicles : []);
        while (picker.nextSibling) picker.nextSibling.remove();
        side.append(
          el("p", { class: "muted" }, layoutOf(table)),
          ...seriesCards(
            table,
            names,
            () => chosenFields(table)[0],
            () => bringIntoView(place),
            life,
          ),
        );
        reopenOn(
          () => JSON.stringify(keyParams(table).map(state.getAll)),
          life,
          (_, own) => place.replaceChildren(...seriesPage(table, names, own)),
        );
      },
    );
  },
};
