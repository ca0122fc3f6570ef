// A searchable list box that holds only its visible rows, so 20,000 items cost what 20 do.

import { el, setText } from "./dom.js";
import { counted, formatNumber } from "./format.js";

/**
 * @typedef {object} Item
 * @property {string} value
 * @property {string} note
 * @property {boolean} isStale
 * @property {string} [colour] Marks a chosen item.
 */

/**
 * @typedef {object} Options
 * @property {string} noun
 * @property {boolean} isMultiple
 * @property {(name: string) => Item} describe Called only for visible rows.
 * @property {(name: string) => void} pick
 */

const ROW_PIXELS = 46;
const SPARE_ROWS = 4;

export class List {
  /** @type {Map<string, string>} */
  #titles = new Map();
  #total = 0;
  /** @type {string[]} The names that the search leaves. */
  matches = [];
  /** @type {Map<number, HTMLElement>} Rows outlive an update, or one between press and release would eat the click. */
  #rows = new Map();
  #active = 0;
  #canvas = el("div", { role: "presentation" });
  #count = el("p", { class: "count muted" });
  #options;
  #search;
  #box;

  /**
   * @param {Options} options
   * @param {AbortSignal} signal
   */
  constructor(options, signal) {
    this.#options = options;
    const search = `Search ${options.noun}s`;
    this.#search = el("input", { type: "search", placeholder: search, "aria-label": search });
    this.#box = el("div", { role: "listbox", tabindex: "0", "aria-label": `${options.noun}s` }, this.#canvas);
    this.#box.ariaMultiSelectable = String(options.isMultiple);
    this.root = el("div", { class: "list" }, this.#search, this.#count, this.#box);

    this.#search.addEventListener("input", () => {
      this.#active = this.#box.scrollTop = 0;
      this.setItems(this.#titles, this.#total);
    });
    this.#search.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.#pick(this.#active);
      if (event.key !== "ArrowDown") return;
      event.preventDefault();
      this.#box.focus();
    });
    this.#box.addEventListener("keydown", (event) => this.#press(event));
    this.#box.addEventListener("scroll", () => this.render());
    const resizes = new ResizeObserver(() => this.render());
    resizes.observe(this.#box);
    signal.addEventListener("abort", () => resizes.disconnect());
  }

  /**
   * @param {Map<string, string>} titles By name.
   * @param {number} total How many there are without a filter.
   */
  setItems(titles, total) {
    const words = this.#search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const isMatch = (/** @type {string} */ name) => {
      const text = `${name} ${titles.get(name)}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
    [this.#titles, this.#total, this.matches] = [titles, total, [...titles.keys()].filter(isMatch)];
    this.#active = Math.max(0, Math.min(this.#active, this.matches.length - 1));
    const share = this.matches.length < total ? `${formatNumber(this.matches.length)} of ` : "";
    setText(this.#count, share + counted(total, this.#options.noun));
    this.#canvas.style.height = `${this.matches.length * ROW_PIXELS}px`;
    this.render();
  }

  /** Describes the visible rows again. */
  render() {
    const { scrollTop, clientHeight } = this.#box;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const end = Math.min(this.matches.length, Math.ceil((scrollTop + clientHeight) / ROW_PIXELS) + SPARE_ROWS);
    for (const [index, row] of this.#rows) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#rows.delete(index);
    }
    for (let index = end - 1; index >= first; index--) this.#fill(this.#rows.get(index) ?? this.#addRow(index), index);
    this.#box.setAttribute("aria-activedescendant", this.#rows.get(this.#active)?.id ?? "");
  }

  /** @param {number} index */
  #addRow(index) {
    const cells = ["name", "value", "note"].map((name) => el("span", { class: name }));
    const row = el("div", { role: "option", id: `row-${index}`, "aria-posinset": String(index + 1) }, ...cells);
    Object.assign(row.style, { top: `${index * ROW_PIXELS}px`, height: `${ROW_PIXELS}px` });
    row.addEventListener("click", () => this.#pick(index));
    this.#canvas.insertBefore(row, this.#rows.get(index + 1) ?? null);
    this.#rows.set(index, row);
    return row;
  }

  /**
   * @param {HTMLElement} row
   * @param {number} index
   */
  #fill(row, index) {
    const name = this.matches[index];
    const { value, note, isStale, colour } = this.#options.describe(name);
    const texts = [this.#titles.get(name) ?? name, value, isStale ? `stale · ${note}` : note];
    texts.forEach((text, cell) => setText(row.children[cell], text));
    row.title = name;
    row.ariaSelected = String(Boolean(colour));
    row.ariaSetSize = String(this.matches.length);
    row.classList.toggle("stale", isStale);
    row.classList.toggle("active", index === this.#active);
    row.style.setProperty("--mark", colour ?? "transparent");
  }

  /** @param {number} index */
  #pick(index) {
    this.#active = index;
    if (index < this.matches.length) this.#options.pick(this.matches[index]);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [page, all] = [Math.floor(this.#box.clientHeight / ROW_PIXELS), this.matches.length];
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: all, Home: -all }[event.key];
    if (move === undefined && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (move === undefined) return this.#pick(this.#active);
    this.#active = Math.max(0, Math.min(all - 1, this.#active + move));
    const top = this.#active * ROW_PIXELS;
    this.#box.scrollTop = Math.min(top, Math.max(this.#box.scrollTop, top + ROW_PIXELS - this.#box.clientHeight));
    this.render();
  }
}
