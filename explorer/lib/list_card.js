// A card whose answer is a list, shown as a table.

import { apiUrl } from "./api.js";
import { Card } from "./card.js";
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
 * @property {Partial<import("./footer.js").FileRequest>} [file]
 * @property {(card: Card) => HTMLElement} [remedy] For an empty list.
 */

export class ListCard extends Card {
  #table = new PagedTable();

  /**
   * @template Row
   * @param {Listing<Row>} listing
   */
  list({ path, params, rows, columns, ifEmpty, subtitle, file, remedy }) {
    const url = apiUrl(path, params);
    if (!this.body.hasChildNodes()) this.body.append(this.#table.root);
    return this.show({
      url,
      file: { path, params, ...file },
      isLive: isFollowing(),
      draw: (answer) => {
        const found = rows(answer);
        this.subtitle.textContent = subtitle?.(answer) ?? "";
        if (found.length) this.#table.show(url, columns, found);
        else this.showNothing(ifEmpty, ...(remedy ? [remedy(this)] : []));
      },
    });
  }
}
