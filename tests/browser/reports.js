// The Reports view on the demo's sample. HQ's two meters average 19 kW and 48 kW over any week.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { answerTo, card, choose, enter, figure, item, number, press, rowsOf, savedCsv } from "./page.js";
import { REFUSED, daysAgo } from "./screens.js";

/** @typedef {import("playwright-core").Page} Page */

const WEEK = `tz=UTC&from=${daysAgo(10)}&through=${daysAgo(4)}`;
const total = (/** @type {string[][]} */ rows, column = 1) => rows.reduce((sum, row) => sum + number(row[column]), 0);
const title = (/** @type {Page} */ page) => card(page, "Report").locator("h2").innerText();

/**
 * @param {Page} page
 * @param {() => Promise<unknown>} action
 */
async function rowsAfter(page, action) {
  await answerTo(page, "/aggregates", action);
  return rowsOf(page, "Report");
}

/** @type {(page: Page, label: string, option: string) => Promise<string[][]>} */
const change = (page, label, option) => rowsAfter(page, () => choose(page, label, option));

/** @param {import("./screens.js").Screen} screen */
export function reportsTellTheTruth(screen) {
  screen(
    "a total leaves out submeters, and its hours are in its title and its file",
    `view=reports&${WEEK}`,
    async (page) => {
      const days = await rowsOf(page, "Report");
      assert.deepEqual([days.length, Math.round(total(days) / 168), Math.round(total(days, 2) / 168)], [7, 19, 48]);
      const saved = await savedCsv(page, "Report");
      assert.deepEqual(
        [saved.lines.length, saved.column("title")[0], saved.column("unit")[0]],
        [15, "Heating and cooling meter", "kWh"],
      );
      assert.doesNotMatch(saved.lines.join(), /\.\d{9}/);

      await choose(page, "Group", "All together");
      await page.getByText("would count some use twice").waitFor();
      const whole = total(await rowsAfter(page, () => press(page, "Leave out submeters")));
      const [inside, outside] = [
        total(await change(page, "Hours", "Working hours")),
        total(await change(page, "Hours", "Outside working hours")),
      ];
      assert.ok(Math.abs(inside + outside - whole) < 0.1 && Math.round(whole / 168) === 48 && inside < outside);
      assert.equal(await title(page), "Meter increase by day, outside mon-fri 08:00-18:00");
      assert.match((await savedCsv(page, "Report")).name, /except-mon-fri.0800-1800/);
    },
    REFUSED,
  );

  screen(
    "a ranking is of use whatever chose its meters, and its table sorts",
    `view=reports&report=ranking&label=floor%3D0&${WEEK}`,
    async (page) => {
      const [[name, value, unit]] = await rowsOf(page, "Report");
      assert.deepEqual([name, Math.round(number(value) / 168), unit], ["Main meter", 48, "kWh"]);
      await change(page, "Label", "unit: kWh");
      const names = async () => (await rowsOf(page, "Report")).map(([first]) => first);
      await change(page, "Group", "By floor");
      assert.deepEqual(await names(), ["Floor 0", "Floor roof"]);
      await press(page, "Value");
      assert.deepEqual(await names(), ["Floor roof", "Floor 0"]);
      await change(page, "Site", "Warehouse");
      assert.equal(Math.round(number((await change(page, "Site", "HQ"))[0][1]) / 168), 48);
    },
  );

  screen(
    "an average day is of one day, and states its peak",
    `view=reports&report=day&point=MTR-MAIN.KW&stat=sum&${WEEK}`,
    async (page) => {
      // The point is read each minute.
      assert.equal(Math.round(total(await rowsOf(page, "Report")) / 24 / 60), 48);
      await change(page, "Statistic", "Automatic");
      await page.getByText(/^Main demand peaks at 1[23]:00, with [.\d]+ kW\.$/).waitFor();
      assert.equal((await change(page, "Report", "Weekly heat map"))[0][0], "Mon 00:00");
      assert.deepEqual(
        (await figure(page)).traces[0].z.map((/** @type {number[]} */ day) => day.length),
        Array(7).fill(24),
      );
      await page.locator(".nsewdrag").hover();
      assert.match((await page.locator(".hovertext").textContent()) ?? "", /^Thu 1[12]:00: [.\d]+ kW$/);
      assert.equal((await savedCsv(page, "Report")).lines.length, 168 + 1);
    },
  );

  screen(
    "a link's threshold is kept, and a point is chosen by its title",
    `view=reports&report=periods&stat=hours_above:-100&${WEEK}`,
    async (page) => {
      await press(page, "Points: All");
      await page.getByRole("searchbox").fill("outdoor");
      await answerTo(page, "/aggregates", () => item(page, "Outdoor temperature").click());
      await press(page, "Done");
      assert.equal(total(await rowsOf(page, "Report")), 168);
      assert.equal(await title(page), "Hours above -100 by day");
      assert.equal(total(await rowsAfter(page, () => enter(page, "Limit", "100"))), 0);
      const high = total(await change(page, "Statistic", "Percentile"));
      assert.ok(total(await rowsAfter(page, () => enter(page, "Percent", "5"))) < high);
    },
  );

  screen(
    "a report has cost, carbon, a unit, an area, an earlier week and a workbook",
    `view=reports&site=Workshops&report=periods&label=unit%3DkWh&stat=cost&${WEEK}`,
    async (page) => {
      await page.getByText('"HP.HEAT" cannot be priced').waitFor();
      await rowsAfter(page, () => press(page, "Only day-night"));
      await change(page, "Statistic", "Carbon");
      await change(page, "Label", "supply: main");
      const use = total(await change(page, "Statistic", "Automatic"));
      assert.ok(Math.abs(total(await change(page, "Per", "area_m2")) - use / 1500) < 0.01);
      await change(page, "Per", "Nothing");
      assert.ok(Math.abs(total(await rowsAfter(page, () => enter(page, "In the unit", "MWh"))) - use / 1000) < 0.01);
      assert.ok(total(await change(page, "Compare with", "A week earlier"), 2) > 0);
      const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Workbook")]);
      assert.match(download.suggestedFilename(), new RegExp(`${daysAgo(10)}_${daysAgo(3)}\\.xlsx$`));
      assert.ok(readFileSync(await download.path(), "latin1").includes("xl/worksheets/sheet1.xml"));
    },
    REFUSED,
  );

  screen("the sum of a register leads to its use", `point=MTR-MAIN.KWH&stat=sum&step=1d&${WEEK}`, async (page) => {
    await page.getByText("count up, so their sum means nothing").waitFor();
    const { series } = await answerTo(page, "/aggregates", () => press(page, "Show its use"));
    assert.equal(series[0].increase.length, 7);
  });

  screen(
    "a mean of a month that has not ended is a part",
    `view=reports&report=periods&step=1mo&stat=mean&point=ROOF.TEMP&tz=UTC&from=${daysAgo(0).slice(0, 7)}&through=${daysAgo(0).slice(0, 7)}`,
    async (page) => assert.match((await rowsOf(page, "Report"))[0][1], /^part /),
  );

  screen(
    "a month may start on another day",
    `view=reports&report=periods&step=1mo&point=MTR-MAIN.KWH&tz=UTC&from=${daysAgo(10)}&through=${daysAgo(4)}`,
    async (page) => {
      const use = total(await rowsOf(page, "Report"));
      const first = new Date(daysAgo(7));
      const rows = await change(page, "Months start on", `Day ${first.getUTCDate() === 1 ? 2 : first.getUTCDate()}`);
      assert.equal(rows.length, 2);
      assert.match(rows[1][0], /^From \d+ \w+ \d{4}$/);
      assert.ok(Math.abs(total(rows) - use) < 1);
    },
  );

  screen(
    "last month has one bar, under its name",
    "view=reports&report=periods&step=1mo&point=MTR-MAIN.KWH&tz=UTC",
    async (page) => {
      await rowsOf(page, "Report");
      const [[month], ...others] = await change(page, "Period of the calendar", "Last month");
      const now = new Date();
      assert.deepEqual(
        [Date.parse(`1 ${month} UTC`), others],
        [Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - 1), []],
      );
      assert.deepEqual((await figure(page)).layout.xaxis.ticktext, [month]);
    },
  );
}
