// The presets for range, statistic and zone, which every view shares.

import { button, el, labelled, select } from "./dom.js";
import { LOCAL_ZONE, PRESETS, UNZOOMED, isFollowing, isZoomed, preset, zone } from "./range.js";
import { STATISTICS, STEPS, statistic } from "./series.js";
import * as state from "./state.js";

/** @param {AbortSignal} signal */
export function toolbar(signal) {
  const presets = [...PRESETS.keys()].map((range) => button(range, () => state.set({ range, ...UNZOOMED })));
  const now = button("Back to now", () => state.set({ end: null, ...UNZOOMED }));
  const stat = select("Statistic", [["", "Readings"], ...STATISTICS], (name) => state.set({ stat: name || null }));
  const steps = [["", "Auto"], ...[...STEPS.keys()].map((name) => [name])];
  const step = select("Window", steps, (name) => state.set({ step: name || null }));
  const stepField = labelled("Window", step);
  const names = new Set([zone(), LOCAL_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")]);
  const zones = [...names].map((name) => [name]);
  const tz = select("Zone", zones, (name) => state.set({ tz: name }));

  state.watch(signal, () => {
    for (const each of presets) each.ariaPressed = String(!isZoomed() && each.textContent === preset());
    now.hidden = isFollowing();
    stat.value = statistic();
    step.value = state.get("step") ?? "";
    stepField.hidden = !statistic();
    tz.value = zone();
  });
  return el(
    "div",
    { class: "toolbar" },
    el("div", { class: "segments", role: "group", "aria-label": "Range" }, ...presets),
    now,
    el("div", { class: "choices" }, labelled("Statistic", stat), stepField, labelled("Zone", tz)),
  );
}
