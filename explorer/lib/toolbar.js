// The range and the zone, which every view shares.

import { misread, onMisreading } from "./controls.js";
import { button, el, labelled, select, suggest, timeInput } from "./dom.js";
import * as range from "./range.js";
import * as state from "./state.js";
import { asTyped } from "./time.js";

const ZONES = [...new Set([range.LOCAL_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")])];

/** @param {AbortSignal} signal */
function typedRange(signal) {
  const [from, to] = [timeInput(), timeInput()];
  from.required = true;
  const form = el("form", { class: "row" }, labelled("From", from), labelled("To", to), el("button", {}, "Apply"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const through = to.value.trim();
    state.set({ ...range.UNTYPED, from: from.value.trim(), through: ["", "now"].includes(through) ? null : through });
  });
  /** @type {string[]} */
  let filled = [];
  state.watch(signal, () => {
    const asked = range.rangeParams();
    const texts = [asked.from, asked.to?.replace(/\/end$/, "") ?? "now"].map((text) => asTyped(text, range.zone()));
    // What has been typed and not yet applied outlives every other choice.
    if (texts.join() !== filled.join()) [from.value, to.value] = texts;
    filled = texts;
  });
  return form;
}

/** @param {AbortSignal} signal */
function zoneField(signal) {
  const input = el("input", { class: "zone", autocomplete: "off", spellcheck: "false" });
  input.addEventListener("focus", () => input.select());
  input.addEventListener("change", () => {
    const typed = input.value.trim().replaceAll(" ", "_");
    const found = ZONES.find((name) => `/${name}`.toLowerCase().endsWith(`/${typed.toLowerCase()}`));
    state.set({ tz: found ?? (typed || range.LOCAL_ZONE) });
  });
  state.watch(signal, () => (input.value = range.askedZone()));
  return el("div", {}, labelled("Zone", input), suggest(input, ZONES));
}

/** @param {AbortSignal} signal */
export function toolbar(signal) {
  const choose = (/** @type {string} */ name) => state.set({ range: name || null, ...range.UNTYPED });
  const presets = [...range.PRESETS.keys()].map((name) => button(name, () => choose(name)));
  const periods = [...range.CALENDAR].map(([name, { title }]) => [name, title]);
  const calendar = select("Period of the calendar", [["", "Calendar…"], ...periods], choose);
  // These stay in place while they do not apply, so that nothing moves from under the pointer.
  const pin = button("Pin", range.pin, "Pin the range, so that a link keeps these figures");
  const unzoom = button("Undo zoom", () => state.set(range.UNZOOMED));
  const now = button("Back to now", () => {
    state.set({ end: null, ...range.UNTYPED, ...(range.CALENDAR.has(range.preset()) && { range: null }) });
  });
  const complaints = el("p", { class: "complaints", role: "status" });
  onMisreading(signal, (sentences) => (complaints.textContent = sentences.join(" ")));
  state.watch(signal, () => {
    const inUse = range.isTyped() || range.zoomed() ? "" : range.preset();
    for (const each of presets) each.ariaPressed = String(each.textContent === inUse);
    calendar.value = range.CALENDAR.has(inUse) ? inUse : "";
    [pin.disabled, unzoom.disabled, now.disabled] = [!range.isMoving(), !range.zoomed(), range.isFollowing()];
    misread("range", range.preset());
    misread("tz", range.zone());
  });
  const segments = el("div", { class: "segments", role: "group", "aria-label": "Range" }, ...presets);
  const moves = el("div", { class: "segments" }, pin, unzoom, now);
  return el("div", { class: "toolbar" }, segments, calendar, typedRange(signal), zoneField(signal), moves, complaints);
}
