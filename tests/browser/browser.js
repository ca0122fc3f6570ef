// Headless Chromium, with pages that fail their test on a console error or a request to another host.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { settled } from "./page.js";

export function launch() {
  const name = process.env.CHROMIUM ?? "chromium";
  const places = name.includes("/") ? ["."] : (process.env.PATH ?? "").split(delimiter);
  const executablePath = places.map((place) => resolve(place, name)).find((path) => existsSync(path));
  assert.ok(executablePath, `There is no ${name}; install Chromium or set CHROMIUM.`);
  // The sandbox cannot start as root; turning it off passes --no-sandbox.
  const chromiumSandbox = process.getuid?.() !== 0;
  return chromium.launch({ executablePath, chromiumSandbox, args: ["--disable-background-networking"] });
}

/**
 * Fails on a serious or critical finding of axe-core.
 * @param {import("playwright-core").Page} page
 */
export async function assertAccessible(page) {
  await settled(page);
  await page.evaluate(axe.source);
  /** @type {import("axe-core").AxeResults} */
  const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"] })');
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    [],
  );
}

/**
 * @param {import("playwright-core").Browser} browser
 * @param {string} url
 * @param {(page: import("playwright-core").Page) => Promise<void>} steps
 * @param {{ width?: number, expectedError?: RegExp, timezoneId?: string, hasClock?: boolean, hasOwnApi?: boolean, hasTouch?: boolean }} options
 *   With `hasClock`, the test can move the page's time on. With `hasOwnApi`, the page may use another port.
 */
export async function visit(browser, url, steps, options = {}) {
  const { width = 1280, expectedError, timezoneId = "Europe/London", hasClock, hasOwnApi, hasTouch } = options;
  const page = await browser.newPage({
    viewport: { width, height: 760 },
    timezoneId,
    hasTouch,
    ignoreHTTPSErrors: true,
  });
  if (hasClock) await page.clock.install();
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => {
    if (message.type() === "error" && !expectedError?.test(message.text())) faults.push(message.text());
  });
  await page.route(
    (address) => (hasOwnApi ? address.hostname !== new URL(url).hostname : address.origin !== new URL(url).origin),
    (route) => {
      faults.push(`A request to ${route.request().url()}`);
      return route.abort();
    },
  );
  try {
    await page.goto(url);
    await steps(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}
