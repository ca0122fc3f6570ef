// A card whose answer is a list, shown as a table.

import { apiUrl } from "./api.js";
import { Card } from "./card.js";
import { csvUrl } from "./csv.js";
import { isFollowing } from "./range.js";
import { PagedTable } from "./table.js";

/**
 * @template Row
 * @typedef {object} Listing
 * @property {string[]} path
 * @property {import("./state.js").Params} params
 * @property {(answer: any) => Row[]} rows
 * @property {import("./table.js").Column<Row>[]} columns
 * @property {string} ifEmpty
 * @property {(answer: any) => string} [subtitle]
 */

export class ListCard extends Card {
  #table = new PagedTable();

  /**
   * @template Row
   * @param {Listing<Row>} listing
   */
  list({ path, params, rows, columns, ifEmpty, subtitle }) {
    const url = apiUrl(path, params);
    if (!this.body.hasChildNodes()) this.body.append(this.#table.root);
    return this.show({
      url,
      // A list of the fleet's days has no times, and a zone would change how its dates are read.
      csv: params.tz ? csvUrl(path, params) : apiUrl(path, { ...params, format: "csv" }),
      isLive: isFollowing(),
      draw: (answer) => {
        const found = rows(answer);
        this.subtitle.textContent = subtitle?.(answer) ?? "";
        if (found.length) this.#table.show(url, columns, found);
        else this.showNothing(ifEmpty);
      },
    });
  }
}
