// Controls that show one value of the state, and change it.

import { el, labelled, select } from "./dom.js";
import * as state from "./state.js";

/** @type {Map<string, string>} By name: what is shown in place of a value of the link that is not known. */
const misreadings = new Map();
const misreadingChanges = new EventTarget();

/**
 * Has the page say so if it does not go by a value of the state.
 * @param {string} name
 * @param {string} used
 * @param {string} shown
 */
export function misread(name, used, shown = used) {
  const given = state.get(name);
  if (given && given !== used)
    misreadings.set(name, `The link's ${name} “${given}” is not known, so “${shown}” is shown.`);
  else misreadings.delete(name);
  misreadingChanges.dispatchEvent(new Event("change"));
}

/**
 * @param {AbortSignal} signal
 * @param {(sentences: string[]) => void} listener
 */
export function onMisreading(signal, listener) {
  misreadingChanges.addEventListener("change", () => listener([...misreadings.values()]), { signal });
  signal.addEventListener("abort", () => misreadings.clear());
}

/**
 * The state's value if it is one of the options, and otherwise the first option's.
 * @param {string} name
 * @param {string[][]} options
 */
export function chosen(name, options) {
  return (options.find(([value]) => value === state.get(name)) ?? options[0])[0];
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string[][]} options Pairs of value and text.
 * @param {AbortSignal} signal
 * @param {state.Params} [resets] What a change makes meaningless.
 */
export function choiceField(label, name, options, signal, resets = {}) {
  const control = select(label, options, (value) => state.set({ [name]: value || null, ...resets }));
  state.watch(signal, () => {
    control.value = chosen(name, options);
    misread(name, control.value, control.selectedOptions[0].text);
  });
  return labelled(label, control);
}

/**
 * The same for a value that goes to the service as it is. One that is not among the options joins them, and the
 * service says if it is wrong.
 * @param {string} label
 * @param {string} name
 * @param {string[][]} options
 * @param {AbortSignal} signal
 */
export function openChoiceField(label, name, options, signal) {
  const control = select(label, options, (value) => state.set({ [name]: value || null }));
  state.watch(signal, () => showOrAdd(control, state.get(name) || options[0][0]));
  return labelled(label, control);
}

/**
 * @param {HTMLSelectElement} control
 * @param {string} value
 */
export function showOrAdd(control, value) {
  control.value = value;
  if (control.selectedIndex < 0) control.append(el("option", { value, selected: "" }, value));
}

/**
 * Boxes for a list of the state.
 * @param {string} label
 * @param {string} name
 * @param {string[]} values
 * @param {() => string[]} current It may have a default for an empty list.
 * @param {AbortSignal} signal
 */
export function boxesField(label, name, values, current, signal) {
  const boxes = values.map((value) => el("input", { type: "checkbox", value }));
  const root = el("fieldset", {}, el("legend", {}, label), ...boxes.map((box) => el("label", {}, box, box.value)));
  root.addEventListener("change", () => {
    state.set({ [name]: boxes.filter((box) => box.checked).map((box) => box.value) });
    // With none left, the default comes back.
    show();
  });
  const show = () => boxes.forEach((box) => (box.checked = current().includes(box.value)));
  state.watch(signal, show);
  return root;
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string} example
 * @param {AbortSignal} signal
 */
export function textField(label, name, example, signal) {
  const input = el("input", { placeholder: example, autocapitalize: "off", spellcheck: "false" });
  input.addEventListener("change", () => state.set({ [name]: input.value.trim() || null }));
  state.watch(signal, () => (input.value = state.get(name) ?? ""));
  return labelled(label, input);
}

/**
 * Shows an element only while something holds of the state.
 * @param {HTMLElement} element
 * @param {() => unknown} holds
 * @param {AbortSignal} signal
 */
export function shownWhile(element, holds, signal) {
  state.watch(signal, () => (element.hidden = !holds()));
  return element;
}

/**
 * Calls `open` now, and again whenever `part` of the state changes. Each call's signal aborts before the next.
 * @param {() => string} part
 * @param {AbortSignal} signal
 * @param {(value: string, signal: AbortSignal) => void} open
 */
export function reopenOn(part, signal, open) {
  /** @type {{ value: string, life: AbortController } | undefined} */
  let current;
  state.watch(signal, () => {
    if (part() === current?.value) return;
    current?.life.abort();
    current = { value: part(), life: new AbortController() };
    open(current.value, AbortSignal.any([signal, current.life.signal]));
  });
}
