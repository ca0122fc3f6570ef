// The foot of a card: its request as a curl line, its files and its cost.

import { apiUrl, curlLine, getFile } from "./api.js";
import { button, el, setText } from "./dom.js";
import { formatCost } from "./format.js";
import { askedZone } from "./range.js";

/**
 * The request for a card's figures as a file.
 * @typedef {object} FileRequest
 * @property {string[]} path
 * @property {import("./state.js").Params} params
 * @property {boolean} [isRaw] Stored values keep every digit.
 * @property {boolean} [hasNoTimes]
 * @property {Map<string, string>} [names] What to put in the file's name in place of ids.
 */

const FORMATS = [
  ["csv", "CSV"],
  ["xlsx", "Workbook"],
];
/** The difference of two large readings is not exact beyond these. */
const DIGITS = "10";
const REVOKE_AFTER_MS = 60_000;

/**
 * A file shows what the screen shows, so its times are on the chosen zone's clock.
 * @param {FileRequest} request
 * @param {string} format
 * @param {AbortSignal} signal
 */
async function save({ path, params, isRaw, hasNoTimes, names = new Map() }, format, signal) {
  const look = hasNoTimes ? {} : { times: "local", digits: isRaw ? null : DIGITS };
  const file = await getFile(apiUrl(path, { tz: askedZone(), ...params, ...look, format }), signal);
  const [href, download] = [
    URL.createObjectURL(file),
    [...names].reduce((text, [id, name]) => text.replaceAll(id, name), file.name),
  ];
  el("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_AFTER_MS);
}

export class Footer {
  #curl = el("code", { tabindex: "0" });
  #copy = button("Copy", () => this.#copyCurl(), "Copy the curl line");
  #cost = el("span", { class: "cost" });
  #failure = el("p", { class: "failure", role: "status" });
  /** @type {FileRequest | undefined} */
  #file;
  #saves;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#saves = FORMATS.map(([format, text]) => {
      const saver = button(text, async () => {
        if (!this.#file || saver.textContent !== text) return;
        [saver.textContent, this.#failure.textContent] = ["Saving…", ""];
        await save(this.#file, format, signal).catch(
          (error) => (this.#failure.textContent = `The file was not saved. ${error.message}`),
        );
        saver.textContent = text;
      });
      return saver;
    });
    this.root = el("footer", { hidden: "" }, this.#curl, this.#copy, ...this.#saves, this.#cost, this.#failure);
  }

  /**
   * @param {string} url
   * @param {FileRequest} [file]
   * @param {Schemas["Stats"]} [stats]
   */
  offer(url, file, stats) {
    this.root.hidden = false;
    setText(this.#curl, curlLine(url));
    this.#copy.textContent = "Copy";
    this.#file = file;
    for (const saver of this.#saves) saver.hidden = !file;
    this.#cost.textContent = stats ? formatCost(stats) : "";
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
