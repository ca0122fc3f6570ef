// A searchable list box that holds only its visible rows, so 20,000 items cost what 20 do.

import { el, newId, setText } from "./dom.js";
import { formatNumber, shortened } from "./format.js";
import { search } from "./search.js";
import * as state from "./state.js";

/** @typedef {import("./search.js").Entry} Entry */

/**
 * @typedef {object} Item
 * @property {string} value
 * @property {string} note
 * @property {string} [trouble] A word for what is wrong with it.
 * @property {string} [colour] Marks a chosen item.
 */

/**
 * @typedef {object} Options
 * @property {[one: string, many: string]} nouns
 * @property {boolean} [isInLink] Whether the address keeps the search.
 * @property {boolean} isMultiple
 * @property {(name: string) => Item} describe Called only for visible rows.
 * @property {(name: string) => void} pick
 */

const ROW_PIXELS = 46;
const SPARE_ROWS = 4;
const LONGEST_TITLE = 30;

export class List {
  /** @type {Entry[]} */
  #entries = [];
  #total = 0;
  /** @type {Entry[]} Those that the search leaves. */
  #matches = [];
  #id = newId("list");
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
    const purpose = `Search ${options.nouns[1]}`;
    this.#search = el("input", { type: "search", placeholder: purpose, "aria-label": purpose });
    this.#box = el("div", { role: "listbox", tabindex: "0", "aria-label": options.nouns[1] }, this.#canvas);
    this.#box.ariaMultiSelectable = String(options.isMultiple);
    this.root = el("div", { class: "list" }, this.#search, this.#count, this.#box);

    this.#search.addEventListener("input", () => {
      this.#active = this.#box.scrollTop = 0;
      if (options.isInLink) state.remember({ search: this.#search.value || null });
      this.setItems(this.#entries, this.#total);
    });
    if (options.isInLink) this.#search.value = state.get("search") ?? "";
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
   * @param {Entry[]} entries
   * @param {number} total How many there are without a filter.
   */
  setItems(entries, total = entries.length) {
    [this.#entries, this.#total, this.#matches] = [entries, total, search(entries, this.#search.value)];
    this.#box.hidden = this.#matches.length === 0;
    this.#active = Math.max(0, Math.min(this.#active, this.#matches.length - 1));
    const share = this.#matches.length < total ? `${formatNumber(this.#matches.length)} of ` : "";
    setText(this.#count, `${share}${formatNumber(total)} ${this.#options.nouns[total === 1 ? 0 : 1]}`);
    this.#canvas.style.height = `${this.#matches.length * ROW_PIXELS}px`;
    this.render();
  }

  /** Describes the visible rows again. */
  render() {
    const { scrollTop, clientHeight } = this.#box;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const end = Math.min(this.#matches.length, Math.ceil((scrollTop + clientHeight) / ROW_PIXELS) + SPARE_ROWS);
    for (const [index, row] of this.#rows) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#rows.delete(index);
    }
    for (let index = end - 1; index >= first; index--) this.#fill(this.#rows.get(index) ?? this.#addRow(index), index);
    const active = this.#rows.get(this.#active);
    if (active) this.#box.setAttribute("aria-activedescendant", active.id);
    else this.#box.removeAttribute("aria-activedescendant");
  }

  /** @param {number} index */
  #addRow(index) {
    const cells = ["name", "value", "note"].map((name) => el("span", { class: name }));
    const row = el("div", { role: "option", id: `${this.#id}-${index}`, "aria-posinset": String(index + 1) }, ...cells);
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
    const { id, title } = this.#matches[index];
    const { value, note, trouble, colour } = this.#options.describe(id);
    const texts = [shortened(title, LONGEST_TITLE), value, [trouble, note].filter(Boolean).join(" · ")];
    texts.forEach((text, cell) => setText(row.children[cell], text));
    row.title = title;
    row.ariaSelected = String(Boolean(colour));
    row.ariaSetSize = String(this.#matches.length);
    row.classList.toggle("troubled", Boolean(trouble));
    row.classList.toggle("active", index === this.#active);
    row.style.setProperty("--mark", colour ?? "transparent");
  }

  /** @param {number} index */
  #pick(index) {
    this.#active = index;
    if (index < this.#matches.length) this.#options.pick(this.#matches[index].id);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [page, all] = [Math.floor(this.#box.clientHeight / ROW_PIXELS), this.#matches.length];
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
