// Rows as a table, a page at a time, sorted by any column.

import { button, el } from "./dom.js";
import { byName, formatNumber } from "./format.js";

/**
 * A heading, how a row gives its cell, and whether that is prose and so may wrap.
 * @template Row
 * @typedef {[string, (row: Row) => string | number | null | undefined | Node, boolean?]} Column
 */

const PAGE_ROWS = 50;

/** @typedef {{ column: number, isDescending: boolean }} Sorting */

/**
 * A cell that sorts by a number, whatever it shows.
 * @template {HTMLElement} Cell
 * @param {Cell} cell
 * @param {number | null | undefined} value
 */
export function sortedBy(cell, value) {
  cell.dataset.sort = String(value ?? NaN);
  return cell;
}

/** @param {ReturnType<Column<unknown>[1]>} cell */
function sortKey(cell) {
  if (!(cell instanceof HTMLElement)) return cell instanceof Node ? "" : (cell ?? NaN);
  return cell.dataset.sort ? Number(cell.dataset.sort) : (cell.textContent ?? "");
}

/**
 * Rows without a value come last.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} isDescending
 */
function sorted(rows, [, cellOf], isDescending) {
  const keyed = rows.map((row) => ({ row, key: sortKey(cellOf(row)) }));
  keyed.sort(({ key: a }, { key: b }) => {
    const order = typeof a === "number" && typeof b === "number" ? a - b : byName(String(a), String(b));
    return Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || (isDescending ? -order : order);
  });
  return keyed.map(({ row }) => row);
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {{ sorting?: Sorting, sortBy: (column: number) => void }} [sortable]
 */
export function tableOf(columns, rows, sortable) {
  const style = (/** @type {boolean | undefined} */ isProse) => ({ class: isProse ? "prose" : "" });
  const headings = columns.map(([text, , isProse], column) => {
    const heading = el(
      "th",
      { scope: "col", ...style(isProse) },
      sortable ? button(text, () => sortable.sortBy(column)) : text,
    );
    if (sortable?.sorting?.column === column)
      heading.ariaSort = sortable.sorting.isDescending ? "descending" : "ascending";
    return heading;
  });
  const head = el("tr", {}, ...headings);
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

/** Keeps its page and its order while its rows are refreshed. */
export class PagedTable {
  #place = el("div");
  #page = 0;
  #subject = "";
  /** @type {Sorting | undefined} */
  #sorting;
  #draw = () => {};
  /** @type {(column: number) => void} */
  #sortBy = () => {};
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
    if (subject !== this.#subject) this.#sorting = undefined;
    this.#subject = subject;
    const inOrder = () => {
      const column = this.#sorting && columns[this.#sorting.column];
      return column ? sorted(rows, column, Boolean(this.#sorting?.isDescending)) : rows;
    };
    let ordered = inOrder();
    const sortBy = (/** @type {number} */ column) => {
      this.#sorting = { column, isDescending: this.#sorting?.column === column && !this.#sorting.isDescending };
      [ordered, this.#page] = [inOrder(), 0];
      this.#draw();
      this.#place.querySelectorAll("th")[column].querySelector("button")?.focus();
    };
    this.#sortBy = sortBy;
    this.#draw = () => {
      const [first, end] = [this.#page * PAGE_ROWS, Math.min(rows.length, (this.#page + 1) * PAGE_ROWS)];
      const table = tableOf(columns, ordered.slice(first, end), {
        sorting: this.#sorting,
        sortBy: (column) => this.#sortBy(column),
      });
      // An equal table is left alone, which keeps the focus and the scrolling in it.
      if (!table.isEqualNode(this.#place.firstChild)) this.#place.replaceChildren(table);
      const where = `${formatNumber(first + 1)}–${formatNumber(end)} of ${formatNumber(rows.length)}`;
      this.#pager.show(where, first > 0, end < rows.length);
    };
    this.#draw();
  }
}
