// The range, the link and the choices stay as the user left them.

import assert from "node:assert/strict";
import { answerTo, card, choose, drawn, enter, item, press, settled } from "./page.js";
import { DAY, REFUSED, daysAgo } from "./screens.js";

/** @typedef {import("playwright-core").Page} Page */

const WEEK = `tz=UTC&from=${daysAgo(10)}&through=${daysAgo(4)}`;
const inLink = (/** @type {Page} */ page, /** @type {string} */ name) => new URL(page.url()).searchParams.get(name);

/** @param {import("./screens.js").Screen} screen */
export function keepsThePlace(screen) {
  screen(
    "typed dates outlive other choices, and are the same dates in another zone",
    "point=ROOF.TEMP&tz=UTC",
    async (page) => {
      await page.getByLabel("From").fill(daysAgo(5));
      await page.getByLabel("To", { exact: true }).fill(daysAgo(4));
      await answerTo(page, "/aggregates", () => choose(page, "Statistic", "Mean"));
      assert.equal(
        (await answerTo(page, "/aggregates", () => press(page, "Apply"))).from,
        `${daysAgo(5)}T00:00:00.000Z`,
      );
      const { from, to } = await answerTo(page, "/aggregates", () => enter(page, "Zone", "tokyo"));
      assert.deepEqual([from, to], [`${daysAgo(6)}T15:00:00.000Z`, `${daysAgo(4)}T15:00:00.000Z`]);
    },
  );

  screen(
    "a double click undoes a zoom, and panned bars are whole days",
    `point=MTR-MAIN.KWH&stat=increase&step=1d&${WEEK}`,
    async (page) => {
      await page.locator(".barlayer .point").first().waitFor();
      const earlier = page.getByRole("button", { name: "Earlier" });
      const place = await earlier.boundingBox();
      const { from, to } = await answerTo(page, "/aggregates", () => earlier.click());
      assert.deepEqual([Date.parse(from) % DAY, Date.parse(to) % DAY, await earlier.boundingBox()], [0, 0, place]);
      const back = await answerTo(page, "/aggregates", () => page.locator(".nsewdrag").dblclick());
      assert.equal(back.from, `${daysAgo(10)}T00:00:00.000Z`);
    },
  );

  screen("a preset can be pinned, and no move leads into the future", "point=ROOF.TEMP&range=6h", async (page) => {
    await drawn(page);
    const pinned = await answerTo(page, "/trend", () => page.getByRole("button", { name: "Pin" }).click());
    assert.deepEqual(
      [inLink(page, "from"), inLink(page, "to")].map((time) => Date.parse(time ?? "")),
      [pinned.from, pinned.to].map(Date.parse),
    );
    const { to } = await answerTo(page, "/trend", () => page.getByRole("button", { name: "Zoom out" }).click());
    assert.ok(Date.parse(to) <= Date.now() + 1000);
  });

  screen(
    "points and a search outlive a visit to Reports, and a typed At does not outlive its range",
    "point=ROOF.TEMP",
    async (page) => {
      await page.getByRole("searchbox").fill("temp");
      await page.waitForURL(/search=temp/);
      for (const name of ["Reports", "Sites"]) await page.getByRole("link", { name }).click();
      await item(page, "ROOF.TEMP").and(page.locator('[aria-selected="true"]')).waitFor();
      assert.equal(await page.getByRole("searchbox").inputValue(), "temp");
      await page.getByRole("link", { name: "Fleet" }).click();
      await enter(page, "At", `${daysAgo(2)} 14:00`);
      await page.getByText(/vehicles at/).waitFor();
      await press(page, "6h");
      await page.getByText("5 vehicles now").waitFor();
    },
  );

  screen(
    "a link that cannot be followed says why",
    "point=ROOF.TEMP&tz=Europe/Londn&range=8d",
    async (page) => {
      await page.getByText(/range “8d” is not known.*tz “Europe\/Londn” is not known/).waitFor();
      await card(page, "Chart").getByText("Londn").first().waitFor();
    },
    REFUSED,
  );

  screen(
    "on a phone, what was asked for comes into view",
    "",
    async (page) => {
      await item(page, "L1-Z02.CO2").click();
      await drawn(page);
      await settled(page);
      await page.waitForFunction(
        () => (document.querySelector(".panels")?.getBoundingClientRect().top ?? Infinity) < innerHeight - 200,
      );
    },
    { width: 375 },
  );
}
