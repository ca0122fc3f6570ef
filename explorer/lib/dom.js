// Builds elements. Strings only ever become text nodes, so a name can never be markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * @param {string} text
 * @param {() => void} action
 * @param {string} [label] The name of a button whose text is a symbol.
 */
export function button(text, action, label) {
  const element = el("button", { type: "button", ...(label && { "aria-label": label, title: label }) }, text);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} label
 * @param {string[][]} options Pairs of value and text; a lone value is its own text.
 * @param {(value: string) => void} choose
 */
export function select(label, options, choose) {
  const element = el("select", { "aria-label": label });
  element.append(...options.map(([value, text = value]) => el("option", { value }, text)));
  element.addEventListener("change", () => choose(element.value));
  return element;
}

/**
 * @param {string} text
 * @param {HTMLElement} control
 */
export function labelled(text, control) {
  return el("label", { class: "field" }, el("span", {}, text), control);
}

export const timeInput = () => el("input", { class: "time", placeholder: "2026-03-01 08:15", autocomplete: "off" });

let madeIds = 0;

/** @param {string} noun */
export const newId = (noun) => `${noun}-${++madeIds}`;

/**
 * Values that an input offers. The result must be put on the page.
 * @param {HTMLInputElement} input
 * @param {string[]} values
 */
export function suggest(input, values) {
  const list = el("datalist", { id: newId("values") }, ...values.map((value) => el("option", { value })));
  input.setAttribute("list", list.id);
  return list;
}

/**
 * On a narrow screen, what was asked for lies below the list that it was chosen from.
 * @param {HTMLElement} element
 */
export function bringIntoView(element) {
  // The page must first have grown by what is drawn.
  if (matchMedia("(width < 760px)").matches) requestAnimationFrame(() => element.scrollIntoView());
}

/**
 * Leaves equal text alone, which keeps a selection in it and spares screen readers.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Repeats an action while the page is visible and no plot is being dragged.
 * @param {number} interval In milliseconds.
 * @param {AbortSignal} signal
 * @param {() => void} action
 */
export function repeat(interval, signal, action) {
  const timer = setInterval(() => {
    if (!document.hidden && !document.querySelector(".dragcover")) action();
  }, interval);
  signal.addEventListener("abort", () => clearInterval(timer));
}
