// A panel that shows one request: that it is loading, its answer, or why it has none. It recovers by itself.

import { Failure, getJson } from "./api.js";
import { button, el, repeat } from "./dom.js";
import { Footer } from "./footer.js";

/**
 * @typedef {object} Query
 * @property {string} url
 * @property {string} [csv]
 * @property {boolean} [isLive] Whether its answer changes with the clock.
 * @property {(signal: AbortSignal) => Promise<unknown>} [extra] Fetches what is drawn beside the answer.
 * @property {(answer: any, extra: any) => void | Promise<void>} draw May call `tell` or `showNothing`.
 */

const REFRESH_MS = 30_000;
const SLOW_MS = 4000;
const RETRY_MS = 5000;

export class Card {
  title = el("h2");
  subtitle = el("span", { class: "muted" });
  actions = el("div", { class: "actions" });
  body = el("div", { class: "body" });
  #notice = el("div", { class: "notice", role: "status" });
  #request = new AbortController();
  #signal;
  /** @type {Query | undefined} */
  #query;
  /** @type {[answer: any, extra: unknown] | undefined} */
  #answers;

  /**
   * @param {string} name
   * @param {AbortSignal} signal
   */
  constructor(name, signal, refreshMs = REFRESH_MS) {
    this.#signal = signal;
    this.title.textContent = name;
    this.footer = new Footer(signal, (text) => this.tell(text));
    const header = el("header", {}, el("div", {}, this.title, this.subtitle), this.actions);
    const parts = [header, this.#notice, this.body, this.footer.root];
    this.root = el("section", { class: "card", "aria-label": name }, ...parts);
    // A request on its way is left to end, or a slow one would never be seen to fail. A failure has its own retries.
    const isIdle = () => this.root.ariaBusy !== "true" && !this.#hasFailed();
    repeat(refreshMs, signal, () => this.#query?.isLive && isIdle() && this.refresh());
  }

  #hasFailed() {
    return this.#notice.classList.contains("error");
  }

  /**
   * Shows a query's answer. The same URL as before is drawn again, not fetched again.
   * @param {Query} query
   */
  async show(query) {
    const isSame = query.url === this.#query?.url;
    this.#query = query;
    if (isSame) return this.#draw();
    this.#answers = undefined;
    this.body.classList.add("outdated");
    if (this.body.hidden || this.footer.root.hidden) this.tell("Loading…");
    this.footer.offer(query.url, query.csv);
    return this.refresh();
  }

  /** Fetches the query again, dropping any answer that is still on its way. */
  async refresh() {
    const query = this.#query;
    if (!query) return;
    const signal = this.#begin();
    // A failure stays on show while it is tried again.
    const hasFailed = this.#hasFailed();
    const slow = setTimeout(() => signal.aborted || hasFailed || this.tell("Still waiting for the service…"), SLOW_MS);
    this.root.ariaBusy = "true";
    try {
      const answers = await Promise.all([getJson(query.url, signal), query.extra?.(signal)]);
      if (signal.aborted) return;
      clearTimeout(slow);
      this.#answers = answers;
      await this.#draw();
    } catch (error) {
      if (!signal.aborted) this.fail(error, () => this.refresh());
    } finally {
      clearTimeout(slow);
    }
    if (!signal.aborted) this.root.ariaBusy = "false";
  }

  /**
   * Shows only a message, while there is nothing to ask.
   * @param {string} text
   */
  rest(text) {
    this.#begin();
    this.#query = this.#answers = undefined;
    this.root.ariaBusy = "false";
    this.footer.root.hidden = true;
    this.subtitle.textContent = "";
    this.showNothing(text);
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
   * Puts a message in place of the body. The answer's own hint knows better why it is empty, so that wins.
   * @param {string} text
   * @param {HTMLElement[]} actions
   */
  showNothing(text, ...actions) {
    this.body.hidden = true;
    this.tell(this.#answers?.[0].hint ?? text, ...actions);
  }

  /**
   * Takes the old answer away, since it may no longer be true.
   * @param {unknown} error
   * @param {() => void} retry
   */
  fail(error, retry) {
    const signal = this.#begin();
    const mayPass = error instanceof Failure && error.mayPass;
    const message = error instanceof Error ? error.message : String(error);
    this.#answers = undefined;
    this.root.ariaBusy = "false";
    this.subtitle.textContent = "";
    if (this.#query) this.footer.offer(this.#query.url, this.#query.csv);
    this.showNothing(message + (mayPass ? " Trying again…" : ""), button("Try again", retry));
    this.#notice.classList.add("error");
    if (mayPass) setTimeout(() => signal.aborted || retry(), RETRY_MS);
  }

  /** Ends whatever the card was waiting for. */
  #begin() {
    this.#request.abort();
    this.#request = new AbortController();
    return AbortSignal.any([this.#signal, this.#request.signal]);
  }

  async #draw() {
    if (!this.#answers || !this.#query) return;
    const [answer, extra] = this.#answers;
    this.body.hidden = false;
    this.body.classList.remove("outdated");
    this.footer.offer(this.#query.url, this.#query.csv, answer.stats);
    this.tell(answer.hint ?? "");
    await this.#query.draw(answer, extra);
  }
}
