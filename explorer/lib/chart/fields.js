// The live chart and the timeline of some fields of one series of a table.

import { openChoiceField, reopenOn } from "../controls.js";
import { follow } from "../live.js";
import { isFollowing } from "../range.js";
import * as state from "../state.js";
import { Chart } from "./chart.js";
import { statistic } from "./request.js";
import { Timeline } from "./timeline.js";

const CHART_PIXELS = 260;

/**
 * @param {Schemas["TableInfo"]} table
 * @param {Omit<import("./request.js").Subject, "hasQuality">} series Its `params` name no field.
 * @param {() => string[]} fields
 * @param {state.Params} followed What the stream calls the series.
 * @param {AbortSignal} signal
 */
export function fieldCards(table, series, fields, followed, signal) {
  const drivers = table.fields.filter((field) => field.numeric).map(({ name }) => [name]);
  const chart = new Chart(
    signal,
    openChoiceField("Driver", "driver", [["", "None"], ...drivers], signal),
    () => CHART_PIXELS,
  );
  const timeline = new Timeline(signal);
  const quality = table.fields.find((field) => field.role === "quality")?.name ?? "";
  const hasQuality = quality !== "" && table.good_quality !== undefined;
  const isFlagged = (/** @type {Record<string, unknown>} */ { [quality]: code }) =>
    typeof code === "number" && table.good_quality?.includes(code) === false;
  const isState = (/** @type {string} */ name) =>
    table.fields.some((field) => field.name === name && (!field.numeric || (field.type === "boolean" && !statistic())));
  const subjectOf = (/** @type {string[]} */ field) =>
    field.length ? { ...series, params: { ...series.params, field }, hasQuality } : undefined;
  // The cards must be on the page before they can know their width.
  queueMicrotask(() =>
    state.watch(signal, () => {
      const charted = subjectOf(fields().filter((name) => !isState(name)));
      chart.card.root.hidden = !charted;
      if (charted) chart.show(charted);
      else chart.rest("");
      timeline.show(subjectOf(fields().filter(isState)));
    }),
  );
  let lastStates = "";
  /** @param {Schemas["StreamData"]} data */
  function append({ devices, rows }) {
    const fieldOf = (/** @type {string} */ line) =>
      fields().find((name) => line === name || line.endsWith(`:${name}`)) ?? "";
    const news = [...devices, ...rows];
    const counted = news.filter((row) => !isFlagged(row));
    chart.append((line) => counted.map((row) => [String(row[table.time.name]), row[fieldOf(line)]]));
    for (const row of news) {
      const states = JSON.stringify(
        fields()
          .filter(isState)
          .map((name) => row[name]),
      );
      if (states !== lastStates && timeline.card.root.ariaBusy !== "true") timeline.card.refresh();
      lastStates = states;
    }
  }
  reopenOn(
    () => String(isFollowing()),
    signal,
    (_, life) => isFollowing() && follow({ ...followed, rows: "all" }, life, { data: append }),
  );
  return [chart.card.root, timeline.card.root];
}
