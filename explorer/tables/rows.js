// The card of a table's raw rows, newest first and a page at a time.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { el } from "../lib/dom.js";
import { isFollowing, rangeParams, zone } from "../lib/range.js";
import { Pager, tableOf } from "../lib/table.js";
import { localIso } from "../lib/time.js";

const PAGE_ROWS = 50;

export class Rows {
  #place = el("div");
  /** The cursor of each page that has been reached. The first has none. */
  #cursors = [""];
  #page = 0;
  #firstUrl = "";
  #turn = () => {};
  #pager = new Pager((step) => {
    this.#page = Math.max(0, Math.min(this.#page + step, this.#cursors.length - 1));
    this.#turn();
  });

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.card = new Card("Rows", signal);
    this.card.body.append(this.#place, this.#pager.root);
  }

  /**
   * @param {Schemas["TableInfo"]} table
   * @param {import("../lib/state.js").Params} keys
   * @param {Map<string, string>} names Of the vehicles, by id.
   */
  show(table, keys, names) {
    const [path, params] = [["tables", table.name, "rows"], { ...keys, ...rangeParams() }];
    const firstUrl = apiUrl(path, params);
    if (firstUrl !== this.#firstUrl) [this.#firstUrl, this.#cursors, this.#page] = [firstUrl, [""], 0];
    this.#turn = () => {
      const url = apiUrl(path, { ...params, limit: `${PAGE_ROWS}`, cursor: this.#cursors[this.#page] || null });
      this.card.show({
        url,
        file: { path, params, isRaw: true, names },
        isLive: isFollowing() && this.#page === 0,
        draw: (page) => this.#draw(table.time.name, page, names),
      });
    };
    this.#turn();
  }

  /**
   * @param {string} time The name of the time's column.
   * @param {{ rows: Record<string, unknown>[], next_cursor: string | null }} page
   * @param {Map<string, string>} names
   */
  #draw(time, { rows, next_cursor: next }, names) {
    if (rows.length === 0) return this.card.showNothing("There are no rows in this range.");
    this.#cursors = [...this.#cursors.slice(0, this.#page + 1), ...(next ? [next] : [])];
    // A raw row is shown with all of its digits.
    const text = (/** @type {string} */ name, /** @type {unknown} */ value) =>
      name === time
        ? localIso(Date.parse(String(value)), zone()).replace("T", " ")
        : (names.get(String(value)) ?? String(value ?? "–"));
    /** @type {import("../lib/table.js").Column<Record<string, unknown>>[]} */
    const columns = Object.keys(rows[0]).map((name) => [name, (row) => text(name, row[name])]);
    this.#place.replaceChildren(tableOf(columns, rows));
    const first = this.#page * PAGE_ROWS;
    this.#pager.show(`Rows ${first + 1}–${first + rows.length}, newest first`, first > 0, Boolean(next));
  }
}
