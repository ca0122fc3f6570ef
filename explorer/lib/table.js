// Rows as a table, a page at a time.

import { button, el } from "./dom.js";
import { formatNumber } from "./format.js";

/**
 * A heading, how a row gives its cell, and whether that is prose and so may wrap.
 * @template Row
 * @typedef {[string, (row: Row) => string | number | null | undefined | Node, boolean?]} Column
 */

const PAGE_ROWS = 50;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function tableOf(columns, rows) {
  const style = (/** @type {boolean | undefined} */ isProse) => ({ class: isProse ? "prose" : "" });
  const head = el("tr", {}, ...columns.map(([text, , isProse]) => el("th", { scope: "col", ...style(isProse) }, text)));
  const line = (/** @type {Row} */ row) => {
    const cells = columns.map(([, cellOf, isProse]) => {
      const cell = cellOf(row);
      return el("td", style(isProse), typeof cell === "string" || cell instanceof Node ? cell : formatNumber(cell));
    });
    return el("tr", {}, ...cells);
  };
  const table = el("table", {}, el("thead", {}, head), el("tbody", {}, ...rows.map(line)));
  // A keyboard can scroll it only if it can be focused.
  return el("div", { class: "table", tabindex: "0" }, table);
}

/** Its buttons stay in place, so that they keep the focus from page to page. */
export class Pager {
  #where = el("span", { class: "muted" });

  /** @param {(step: number) => void} turn */
  constructor(turn) {
    this.previous = button("Previous", () => turn(-1));
    this.next = button("Next", () => turn(1));
    this.root = el("div", { class: "pager" }, this.#where, this.previous, this.next);
  }

  /**
   * @param {string} where
   * @param {boolean} hasPrevious
   * @param {boolean} hasNext
   */
  show(where, hasPrevious, hasNext) {
    this.#where.textContent = where;
    [this.previous.disabled, this.next.disabled] = [!hasPrevious, !hasNext];
    this.root.hidden = !hasPrevious && !hasNext;
  }
}

/** Keeps its page while its rows are refreshed. */
export class PagedTable {
  #place = el("div");
  #page = 0;
  #subject = "";
  #draw = () => {};
  #pager = new Pager((step) => {
    this.#page += step;
    this.#draw();
  });
  root = el("div", {}, this.#place, this.#pager.root);

  /**
   * @template Row
   * @param {string} subject Another one starts at the first page.
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   */
  show(subject, columns, rows) {
    if (subject !== this.#subject || this.#page * PAGE_ROWS >= rows.length) this.#page = 0;
    this.#subject = subject;
    this.#draw = () => {
      const [first, end] = [this.#page * PAGE_ROWS, Math.min(rows.length, (this.#page + 1) * PAGE_ROWS)];
      const table = tableOf(columns, rows.slice(first, end));
      // An equal table is left alone, which keeps the focus and the scrolling in it.
      if (!table.isEqualNode(this.#place.firstChild)) this.#place.replaceChildren(table);
      const where = `${formatNumber(first + 1)}–${formatNumber(end)} of ${formatNumber(rows.length)}`;
      this.#pager.show(where, first > 0, end < rows.length);
    };
    this.#draw();
  }
}
