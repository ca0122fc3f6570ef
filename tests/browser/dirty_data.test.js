// The explorer on broken points and an awkward fleet, on the demo and on real Cassandra.

import assert from "node:assert/strict";
import { after, describe } from "node:test";
import { launch } from "./browser.js";
import { answerTo, card, choose, drawn, figure, item, press, rowsOf, savedCsv } from "./page.js";
import { DAY, daysAgo, screensOf } from "./screens.js";
import { STORES, file } from "./services.js";

const HOUR = DAY / 24;
const LONG_NAME = "Building 7, east wing, supply air temperature of unit";
const POINTS = `point,title,unit,kind\ndead,Dead meter,kWh,cumulative\nmisread,Misread meter,kWh,cumulative\nhealthy,${LONG_NAME.replaceAll(",", "")} 1,,\nfrozen,Room,,\nsentinel,Room,,\n`;

/** Three weeks, by the hour. Both meters use 10 an hour. One dies at 01:00, three days ago, and one once reads zero. */
function readings() {
  const [end, rows] = [Math.floor(Date.now() / HOUR) * HOUR, ["site,point_id,ts,value"]];
  const wave = (/** @type {number} */ hour) => (20 + 2 * Math.sin(hour / 3.8)).toFixed(2);
  for (let hour = 0; hour < 21 * 24; hour++) {
    const [time, register] = [end - hour * HOUR, 90_000 - 10 * hour];
    rows.push(`S,healthy,${time},${wave(hour)}`, `S,frozen,${time},${wave(Math.max(hour, 48))}`);
    rows.push(`S,sentinel,${time},${hour < 48 ? -999 : wave(hour)}`, `S,misread,${time},${hour === 60 ? 0 : register}`);
    if (time <= Date.parse(daysAgo(3)) + HOUR) rows.push(`S,dead,${time},${register}`);
  }
  return rows.join("\n");
}

/** In 2015, bus 2407 drives for 2 h 59 min 50 s and then parks beside bus 7, whose id has 2407 in it. */
function events() {
  const [start, rows] = [Date.parse("2015-03-02T18:00Z"), ["device_id,ts,lat,lon,speed"]];
  const [legs, [parked, driven]] = [
    1079,
    ["00002407", "aaaaaaaa"].map((head) => `${head}-0000-4000-8000-000000000000`),
  ];
  for (let fix = -90; fix < legs + 90; fix++) {
    const [time, gone] = [start + fix * 10_000, Math.min(legs, Math.max(0, fix))];
    rows.push(
      `${driven},${time},${34 + gone / 1000},-118,${fix > 0 && fix < legs ? 40 : 0}`,
      `${parked},${time},${34 + legs / 1000},-118,0`,
    );
  }
  return { rows: rows.join("\n"), names: `device_id,name\n${parked},7\n${driven},2407\n` };
}

const browser = await launch();
after(() => browser.close());

for (const [store, { files }] of Object.entries(STORES)) {
  describe(`broken points on ${store}`, () => {
    const { screen } = screensOf(browser, () =>
      files({ readings: file("broken.csv", readings()) }, ["--points", file("points.csv", POINTS)]),
    );

    screen("the first screen says which points need someone, and why", "", async (page) => {
      const faults = await rowsOf(page, "Needs someone");
      assert.deepEqual(faults.map(([point, fault]) => `${point}: ${fault}`).sort(), [
        "Dead meter (dead): silent",
        "Room (frozen): stuck",
        "Room (sentinel): implausible",
      ]);
      assert.ok(faults.every((row) => row[4].length > 20));
      assert.match(await item(page, "healthy").innerText(), /unit 1\n[^]*\nhealthy · /);
      await press(page, "Room (frozen)");
      await answerTo(page, "/trend", () => item(page, "sentinel").click());
      assert.deepEqual(await page.locator(".legend h3").allTextContents(), ["Room (frozen)", "Room (sentinel)"]);
    });

    screen(
      "a dead meter's last day is marked, on screen and in the file",
      `view=reports&report=periods&point=dead&tz=UTC&from=${daysAgo(4)}&through=${daysAgo(3)}`,
      async (page) => {
        assert.deepEqual(
          (await rowsOf(page, "Report")).map(([, use]) => use),
          ["240", "part 10"],
        );
        assert.deepEqual((await figure(page)).traces[0].marker.pattern.shape, ["", "/"]);
        assert.deepEqual((await savedCsv(page, "Report")).column("status"), ["measured", "partial"]);
      },
    );

    screen("a meter's rejected reading can be seen", "point=misread&range=7d&stat=increase&step=1d", async (page) => {
      await answerTo(page, "/trend", () =>
        card(page, "Chart")
          .getByRole("button", { name: /^Misread meter, / })
          .click(),
      );
      await drawn(page);
      assert.deepEqual((await figure(page)).traces.find((trace) => trace.marker?.symbol === "x").y, [0]);
    });
  });

  describe(`an old fleet far away, with no rules, on ${store}`, () => {
    const { rows, names } = events();
    const flags = [
      "--vehicles",
      file("vehicles.csv", names),
      "--config",
      file("far.toml", '[fleet]\ntz = "America/Los_Angeles"\n'),
    ];
    const { screen } = screensOf(browser, () => files({ events: file("old.csv", rows) }, flags));

    screen("the page opens on its data, and vehicles that stand together can each be opened", "", async (page) => {
      await page.getByText(/2 vehicles at 2015-03-02/).waitFor();
      const marker = (await page.locator(".scatterlayer .point").boundingBox()) ?? assert.fail();
      await page.mouse.click(marker.x + marker.width / 2, marker.y + marker.height / 2, { delay: 100 });
      await page.locator(".together").getByRole("button", { name: "7", exact: true }).click();
      await page.getByRole("heading", { name: "7", exact: true }).waitFor();
    });

    screen(
      "a search opens the vehicle of that name, whose trip is rounded",
      "view=fleet&from=2015-03-02&through=2015-03-02",
      async (page) => {
        await item(page, "2407").waitFor();
        await page.getByRole("searchbox").fill("2407");
        await page.keyboard.press("Enter");
        await page.getByRole("heading", { name: "2407" }).waitFor();
        assert.equal((await rowsOf(page, "Trips"))[0][1], "3 h");
        assert.doesNotMatch(await page.locator("main").innerText(), /breach/i);
      },
    );

    screen(
      "its summary and ranking work for hours of a viewer's day",
      "view=fleet&page=summary&range=6h",
      async (page) => {
        await card(page, "Summary").getByText("America/Los_Angeles", { exact: false }).first().waitFor();
        assert.doesNotMatch(await page.locator("main").innerText(), /breach/i);
        await answerTo(page, "/ranking", () => press(page, "Ranking"));
        await answerTo(page, "/ranking", () => choose(page, "Period of the calendar", "Today"));
        assert.equal(await page.locator(".notice.error").count(), 0);
      },
    );
  });
}
