// Controls that show one value of the state, and change it.

import { el, labelled, select } from "./dom.js";
import * as state from "./state.js";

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
  state.watch(signal, () => (control.value = chosen(name, options)));
  return labelled(label, control);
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
