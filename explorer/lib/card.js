// A panel that shows one request: that it is loading, its answer, or why it has none. It recovers by itself.

import { Failure, getJson } from "./api.js";
import { button, el, repeat } from "./dom.js";
import { Footer } from "./footer.js";
import { notesOf, refusalOf } from "./notes.js";
import { noteShown } from "./range.js";

/**
 * @typedef {object} Query
 * @property {string} url
 * @property {import("./footer.js").FileRequest} [file]
 * @property {boolean} [isLive] Whether its answer changes with the clock.
 * @property {(answer: any, signal: AbortSignal) => Promise<unknown>} [extra] Fetches what is drawn beside the answer.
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
  /** @type {import("./notes.js").Labels} */
  labels = new Map();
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
    this.footer = new Footer(signal);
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
    if (isSame) return this.redraw();
    this.#answers = undefined;
    if (this.#hasFailed()) this.tell("");
    this.body.classList.add("outdated");
    if (this.body.hidden || this.footer.root.hidden) this.tell("Loading…");
    this.footer.offer(query.url, query.file);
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
      const answer = await getJson(query.url, signal);
      const extra = await query.extra?.(answer, signal);
      if (signal.aborted) return;
      clearTimeout(slow);
      this.#answers = [answer, extra];
      await this.redraw();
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

  /** @param {string} text Empty for no notice. */
  tell(text) {
    this.#notify(text ? [el("p", {}, text)] : []);
  }

  /** @param {HTMLElement[]} parts */
  #notify(parts) {
    this.#notice.classList.remove("error");
    // A live chart is drawn again and again, and must not take a remedy from under the pointer.
    const isSame =
      parts.length === this.#notice.children.length &&
      parts.every((part, at) => part.isEqualNode(this.#notice.children[at]));
    if (!isSame || parts.some((part) => part instanceof HTMLButtonElement)) this.#notice.replaceChildren(...parts);
  }

  /**
   * Puts a message in place of the body. The answer's own notes know better why it is empty, so those win.
   * @param {string} text
   * @param {HTMLElement[]} actions
   */
  showNothing(text, ...actions) {
    const notes = notesOf(this.#answers?.[0] ?? {}, this.labels);
    this.body.hidden = true;
    this.#notify([...(notes.length || !text ? notes : [el("p", {}, text)]), ...actions]);
  }

  /**
   * Takes the old answer away, since it may no longer be true.
   * @param {unknown} error
   * @param {() => void} retry
   */
  fail(error, retry) {
    const signal = this.#begin();
    const failure = error instanceof Failure ? error : new Failure(String(error), false);
    this.#answers = undefined;
    this.root.ariaBusy = "false";
    this.subtitle.textContent = "";
    if (this.#query) this.footer.offer(this.#query.url, this.#query.file);
    this.showNothing(
      "",
      refusalOf(failure, this.labels),
      ...(failure.problem.reason ? [] : [button("Try again", retry)]),
    );
    this.#notice.classList.add("error");
    if (failure.mayPass) setTimeout(() => signal.aborted || retry(), RETRY_MS);
  }

  /** Ends whatever the card was waiting for. */
  #begin() {
    this.#request.abort();
    this.#request = new AbortController();
    return AbortSignal.any([this.#signal, this.#request.signal]);
  }

  /** Draws the answer that it has, which may have been added to. */
  async redraw() {
    if (!this.#answers || !this.#query) return;
    const [answer, extra] = this.#answers;
    this.body.hidden = false;
    this.body.classList.remove("outdated");
    this.footer.offer(this.#query.url, this.#query.file, answer.stats);
    this.#notify(notesOf(answer, this.labels));
    if (answer.from && answer.to) noteShown(answer);
    await this.#query.draw(answer, extra);
  }
}
