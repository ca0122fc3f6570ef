// The tables view: any configured table, a value for each of its keys, a chart of some fields, and its rows.

import { apiUrl } from "../lib/api.js";
import { Chart } from "../lib/chart/chart.js";
import { el, labelled, select } from "../lib/dom.js";
import * as state from "../lib/state.js";
import { Rows } from "./rows.js";

const CHART_PIXELS = 260;

/** @param {Schemas["TableInfo"]} table */
const keyParams = (table) => table.keys.map((key) => `key.${key.name}`);

/** @param {Schemas["TableInfo"]} table */
const numericFields = (table) => table.fields.filter((field) => field.numeric).map((field) => field.name);

/** @param {Schemas["TableInfo"]} table */
function chosenFields(table) {
  const chosen = state.getAll("field");
  return chosen.length ? chosen : numericFields(table).slice(0, 1);
}

/** @param {Schemas["TableInfo"]} table */
function seriesForm(table) {
  const keys = keyParams(table).map((name, index) => {
    const input = el("input", { name, required: "", placeholder: table.keys[index].type, autocapitalize: "off" });
    input.value = state.get(name) ?? "";
    return labelled(table.keys[index].name, input);
  });
  const fields = numericFields(table).map((value) => {
    const box = el("input", { type: "checkbox", name: "field", value });
    box.checked = chosenFields(table).includes(value);
    return el("label", {}, box, value);
  });
  const buckets = table.bucket ? `${table.bucket} buckets` : "No buckets";
  const layout = [buckets, table.shards > 1 && `${table.shards} shards`, table.rollup && "hourly rollups"];
  const form = el(
    "form",
    { class: "card" },
    ...keys,
    el("fieldset", {}, el("legend", {}, "Fields"), ...fields),
    el("button", { class: "primary" }, "Show"),
    el("p", { class: "muted" }, layout.filter(Boolean).join(" · ")),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const data = new FormData(form);
    const given = [...keyParams(table), "field"].map((name) => [name, data.getAll(name)]);
    state.set({ table: table.name, ...Object.fromEntries(given) });
  });
  return form;
}

/** @type {import("../main.js").View} */
export const tablesView = {
  title: "Tables",
  urls: [apiUrl(["tables"])],
  /** @param {[Schemas["Tables"]]} listings */
  mount([{ tables }], { side, main, signal }) {
    if (tables.length === 0) return "There are no tables that this key may read.";
    const current = () =>
      tables.find((table) => table.name === state.get("table")) ?? tables.find((table) => !table.serves) ?? tables[0];
    const options = tables.map((table) => [table.name]);
    const picker = select("Table", options, (table) => {
      state.set({ table, field: null, ...Object.fromEntries(keyParams(current()).map((name) => [name, null])) });
    });
    const [chart, rows] = [new Chart(signal, () => CHART_PIXELS), new Rows(signal)];
    side.append(labelled("Table", picker));
    main.append(chart.card.root, rows.card.root);

    let formState = "";
    state.watch(signal, () => {
      const table = current();
      const keys = keyParams(table).map((name) => /** @type {const} */ ([name, state.getAll(name)]));
      const params = { ...Object.fromEntries(keys), field: chosenFields(table) };
      const wanted = state.queryString({ table: table.name, ...params });
      picker.value = table.name;
      if (wanted !== formState) {
        const [old, form] = [side.querySelector("form"), seriesForm(table)];
        const hadFocus = old?.contains(document.activeElement);
        old?.remove();
        side.append(form);
        if (hadFocus) form.querySelector("button")?.focus();
      }
      formState = wanted;
      rows.card.root.hidden = keys.some(([, values]) => values.length === 0);
      if (rows.card.root.hidden) return chart.rest("Give a value for each key, then choose Show.");
      const hasQuality = table.fields.some((field) => field.role === "quality");
      rows.show(table, Object.fromEntries(keys));
      if (params.field.length) chart.show({ path: ["tables", table.name], params, rows: "rows", hasQuality });
      else chart.rest("This table has no numbers to chart.");
    });
  },
};
