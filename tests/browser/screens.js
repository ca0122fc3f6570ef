// Tests of one screen of a service, which end with a check of its accessibility.

import { after, before, test } from "node:test";
import { assertAccessible, visit } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {(name: string, query: string, steps: (page: Page) => Promise<void>, options?: Parameters<typeof visit>[3]) => Promise<void>} Screen */

export const DAY = 86_400_000;
export const daysAgo = (/** @type {number} */ days) => new Date(Date.now() - days * DAY).toISOString().slice(0, 10);
export const REFUSED = { expectedError: /status of 400/ };

/**
 * Starts a service for the tests of the enclosing `describe`.
 * @param {import("playwright-core").Browser} browser
 * @param {() => Promise<{ origin: string, stop: () => Promise<void>, run?: (job: string[]) => void }>} start
 */
export function screensOf(browser, start) {
  /** @type {Awaited<ReturnType<typeof start>>} */
  let service;
  before(async () => (service = await start()));
  after(() => service.stop());
  /** @type {Screen} */
  const screen = (name, query, steps, options) =>
    test(name, () =>
      visit(browser, `${service.origin}/?${query}`, (page) => steps(page).then(() => assertAccessible(page)), options),
    );
  return { screen, service: () => service };
}
