// The foot of a card: its request as a curl line, its CSV and its cost.

import { curlLine, getFile } from "./api.js";
import { csvOf, save } from "./csv.js";
import { button, el, setText } from "./dom.js";
import { formatCost } from "./format.js";
import { currentKey } from "./key.js";

export class Footer {
  #curl = el("code", { tabindex: "0" });
  #copy = button("Copy", () => this.#copyCurl(), "Copy the curl line");
  #link = el("a", { download: "" }, "CSV");
  #save = el("button", { type: "button", hidden: "" }, "CSV");
  #cost = el("span", { class: "cost" });
  root = el("footer", { hidden: "" }, this.#curl, this.#copy, this.#link, this.#save, this.#cost);

  /**
   * @param {AbortSignal} signal
   * @param {(text: string) => void} tell Says why a file could not be had.
   */
  constructor(signal, tell) {
    // A plain link streams to the disk, but cannot send a key.
    this.#link.addEventListener("click", async (event) => {
      if (!currentKey()) return;
      event.preventDefault();
      this.#link.textContent = "Saving…";
      await getFile(this.#link.href, signal).then(save, (error) => tell(`The file was not saved. ${error.message}`));
      this.#link.textContent = "CSV";
    });
  }

  /**
   * @param {string} url
   * @param {string} [csv]
   * @param {Schemas["Stats"]} [stats]
   */
  offer(url, csv, stats) {
    this.root.hidden = false;
    setText(this.#curl, curlLine(url));
    this.#copy.textContent = "Copy";
    this.#save.hidden = true;
    this.#link.hidden = !csv;
    if (csv) this.#link.href = csv;
    this.#cost.textContent = stats ? formatCost(stats) : "";
  }

  /**
   * Offers rows that the page holds as CSV, until the next `offer`.
   * @param {string} name
   * @param {() => Record<string, unknown>[]} rows
   */
  offerRows(name, rows) {
    this.#save.hidden = false;
    this.#save.onclick = () => save(csvOf(name, rows()));
  }

  async #copyCurl() {
    getSelection()?.selectAllChildren(this.#curl);
    try {
      await navigator.clipboard.writeText(this.#curl.textContent ?? "");
      this.#copy.textContent = "Copied";
    } catch {
      // Plain HTTP beyond localhost has no clipboard.
      this.#copy.textContent = "Selected";
    }
  }
}
