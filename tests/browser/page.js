// Ways to find things on the explorer's page.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

/** @typedef {import("playwright-core").Page} Page */

export const LINE = ".panels .js-line";

/**
 * @param {Page} page
 * @param {string} name
 */
export const item = (page, name) => page.getByRole("listbox").getByRole("option", { name });

/**
 * @param {Page} page
 * @param {string} name
 */
export const card = (page, name) => page.getByRole("region", { name, exact: true });

/**
 * @param {Page} page
 * @param {string} label
 * @param {string} option
 */
export const choose = (page, label, option) =>
  page.getByRole("combobox", { name: label, exact: true }).selectOption({ label: option });

/** @param {Page} page */
export const drawn = (page) => page.locator(LINE).first().waitFor({ state: "attached" });

/**
 * The answer of `route` that `action` causes, once the page has drawn it.
 * @param {Page} page
 * @param {string} route
 * @param {() => Promise<unknown>} action
 */
export async function answerTo(page, route, action) {
  const isWanted = (/** @type {URL} */ url) =>
    url.pathname.endsWith(route) && !/bad_quality=true|agg=rejected/.test(url.search);
  const [asked] = await Promise.all([page.waitForRequest((each) => isWanted(new URL(each.url()))), action()]);
  // The page reads answers as streams, whose bodies the browser does not keep.
  const response = await fetch(asked.url());
  assert.equal(response.status, 200);
  await settled(page);
  return response.json();
}

/**
 * The cells of a card's table.
 * @param {Page} page
 * @param {string} name
 */
export async function rowsOf(page, name) {
  const rows = card(page, name).locator("tbody tr");
  await rows.first().waitFor();
  return rows.evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent ?? "")));
}

/**
 * The file that a card's CSV saves.
 * @param {Page} page
 * @param {string} name
 */
export async function savedCsv(page, name) {
  const save = card(page, name).getByText("CSV", { exact: true }).filter({ visible: true });
  const [download] = await Promise.all([page.waitForEvent("download"), save.click()]);
  const lines = readFileSync(await download.path(), "utf8")
    .trimEnd()
    .split(/\r?\n/);
  /** Only for a file whose cells have no commas. */
  const column = (/** @type {string} */ heading) => {
    const [header, ...rows] = lines.map((line) => line.replaceAll('"', "").split(","));
    assert.ok(header.includes(heading), lines[0]);
    return rows.map((row) => row[header.indexOf(heading)]);
  };
  return { name: download.suggestedFilename(), lines, column };
}

/**
 * What plotly has been given to draw.
 * @param {Page} page
 * @returns {Promise<{ traces: any[], layout: any }>}
 */
export const figure = (page) =>
  page
    .locator("main .js-plotly-plot:visible")
    .last()
    .evaluate((/** @type {any} */ plot) => ({ traces: plot.data, layout: plot.layout }));

/** @param {Page} page */
export const fitsItsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

/** @param {Page} page */
export const settled = (page) =>
  page.waitForFunction(() => !document.querySelector('[aria-busy="true"], .outdated:not([hidden])'));

/**
 * @param {Page} page
 * @param {string} name
 */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** @param {string} text A cell, less any mark before its figure. */
export const number = (text) => (text === "–" ? 0 : Number(text.replace(/^[a-z]+ |,/g, "")));

/**
 * @param {Page} page
 * @param {string} label
 * @param {string} text
 */
export async function enter(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}
