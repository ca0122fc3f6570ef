// A panel that shows one request: its loading, empty and error states, curl line, CSV link and cost.

import { curlLine, getJson, withToken } from "./api.js";
import { saveCsv } from "./csv.js";
import { button, el, setText } from "./dom.js";
import { formatCost } from "./format.js";

/**
 * @typedef {object} Query
 * @property {string} url
 * @property {string} [csv]
 * @property {(answer: any) => void | Promise<void>} draw May call `tell`, as for an empty answer.
 */

export class Card {
  title = el("h2");
  subtitle = el("span", { class: "muted" });
  actions = el("div", { class: "actions" });
  body = el("div", { class: "body" });
  #notice = el("div", { class: "notice", role: "status" });
  #curl = el("code", { tabindex: "0" });
  #csv = el("a", { download: "" }, "CSV");
  #save = el("button", { type: "button", hidden: "" }, "CSV");
  #cost = el("span", { class: "cost" });
  #copy = button("Copy", () => this.#copyCurl(), "Copy the curl line");
  #footer = el("footer", { hidden: "" }, this.#curl, this.#copy, this.#csv, this.#save, this.#cost);
  #request = new AbortController();
  /** @type {Query | undefined} */
  #query;
  /** @type {unknown} */
  #answer;

  /**
   * @param {string} name
   * @param {AbortSignal} signal
   */
  constructor(name, signal) {
    this.title.textContent = name;
    const header = el("header", {}, el("div", {}, this.title, this.subtitle), this.actions);
    this.root = el("section", { class: "card", "aria-label": name }, header, this.#notice, this.body, this.#footer);
    signal.addEventListener("abort", () => this.#request.abort());
  }

  /**
   * Shows a query's answer. The same URL as before is drawn again, not fetched again.
   * @param {Query} query
   */
  async show(query) {
    const isSame = query.url === this.#query?.url;
    this.#query = query;
    if (isSame) return this.#draw();
    this.#answer = undefined;
    if (this.body.hidden || this.#footer.hidden) this.tell("Loading…");
    this.offer(query.url, query.csv);
    return this.refresh();
  }

  /** Fetches the query again, dropping any answer that is still on its way. */
  async refresh() {
    if (!this.#query) return;
    this.#request.abort();
    const { signal } = (this.#request = new AbortController());
    this.root.ariaBusy = "true";
    try {
      const answer = await getJson(this.#query.url, signal);
      if (signal.aborted) return;
      this.#answer = answer;
      this.offer(this.#query.url, this.#query.csv, answer.stats);
      this.tell(answer.hint ?? "");
      await this.#draw();
    } catch (error) {
      if (!signal.aborted) this.fail(error, () => this.refresh());
    } finally {
      if (!signal.aborted) this.root.ariaBusy = "false";
    }
  }

  /**
   * Shows only a message, while there is nothing to ask.
   * @param {string} text
   */
  rest(text) {
    this.#request.abort();
    this.#query = this.#answer = undefined;
    this.root.ariaBusy = "false";
    this.body.hidden = this.#footer.hidden = true;
    this.subtitle.textContent = "";
    this.tell(text);
  }

  /**
   * @param {string} text Empty for no notice.
   * @param {HTMLElement[]} actions
   */
  tell(text, ...actions) {
    this.#notice.classList.remove("error");
    this.#notice.replaceChildren(...(text ? [el("p", {}, text), ...actions] : []));
  }

  /**
   * @param {unknown} error
   * @param {() => void} retry
   */
  fail(error, retry) {
    this.#answer = undefined;
    this.body.hidden = this.#save.hidden = true;
    this.tell(error instanceof Error ? error.message : String(error), button("Try again", retry));
    this.#notice.classList.add("error");
  }

  /**
   * Fills the footer.
   * @param {string} url
   * @param {string} [csv]
   * @param {Schemas["Stats"]} [stats]
   */
  offer(url, csv, stats) {
    this.#footer.hidden = false;
    setText(this.#curl, curlLine(url));
    this.#copy.textContent = "Copy";
    this.#save.hidden = true;
    this.#csv.hidden = !csv;
    if (csv) this.#csv.href = withToken(csv);
    this.#cost.textContent = stats ? formatCost(stats) : "";
  }

  /**
   * Offers rows that the page holds as CSV, until the next `offer`.
   * @param {string} name
   * @param {Record<string, unknown>[]} rows
   */
  offerRows(name, rows) {
    this.#save.hidden = rows.length === 0;
    this.#save.onclick = () => saveCsv(name, rows);
  }

  async #draw() {
    if (!this.#answer) return;
    this.body.hidden = false;
    await this.#query?.draw(this.#answer);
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
