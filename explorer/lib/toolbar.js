// The range and the zone, which every view shares.

import { button, el, labelled, select, timeInput } from "./dom.js";
import { asTyped, parseTyped } from "./periods.js";
import { LOCAL_ZONE, PRESETS, UNZOOMED, bounds, isFollowing, isZoomed, preset, zone, zoomTo } from "./range.js";
import * as state from "./state.js";

export const HOW_TO_TYPE = "Type a date as 2026-03-01, or a time as 2026-03-01 08:15.";

/** @param {AbortSignal} signal */
function typedRange(signal) {
  const [from, to] = [timeInput(), timeInput()];
  const form = el("form", { class: "row" }, labelled("From", from), labelled("To", to), el("button", {}, "Apply"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // A date in the second field is the last day of the range.
    const start = parseTyped(from.value, zone())?.from;
    const end = to.value.trim().toLowerCase() === "now" ? Date.now() : parseTyped(to.value, zone())?.to;
    if (start !== undefined && end !== undefined && start < end) return zoomTo(start, end);
    const faulty = start === undefined ? from : to;
    faulty.setCustomValidity(
      start === undefined || end === undefined ? HOW_TO_TYPE : "The range ends before it starts.",
    );
    faulty.reportValidity();
  });
  const forgive = () => [from, to].forEach((input) => input.setCustomValidity(""));
  form.addEventListener("input", forgive);
  state.watch(signal, () => {
    forgive();
    from.value = asTyped(bounds().from, zone());
    to.value = isFollowing() ? "now" : asTyped(bounds().to, zone());
  });
  return form;
}

/** @param {AbortSignal} signal */
export function toolbar(signal) {
  const presets = [...PRESETS.keys()].map((range) => button(range, () => state.set({ range, ...UNZOOMED })));
  const now = button("Back to now", () => state.set({ end: null, at: null, ...UNZOOMED }));
  const names = new Set([zone(), LOCAL_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")]);
  const zones = [...names].map((name) => [name]);
  const tz = select("Zone", zones, (name) => state.set({ tz: name }));
  state.watch(signal, () => {
    for (const each of presets) each.ariaPressed = String(!isZoomed() && each.textContent === preset());
    now.hidden = isFollowing();
    tz.value = zone();
  });
  const segments = el("div", { class: "segments", role: "group", "aria-label": "Range" }, ...presets);
  return el("div", { class: "toolbar" }, segments, typedRange(signal), labelled("Zone", tz), now);
}
