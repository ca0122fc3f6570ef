// Every screen of the explorer, on the demo and on real Cassandra.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { assertAccessible, launch, visit } from "./browser.js";
import { keepsThePlace } from "./keeping_place.js";
import {
  LINE,
  answerTo,
  card,
  choose,
  drawn,
  figure,
  fitsItsWidth,
  item,
  number,
  press,
  rowsOf,
  savedCsv,
} from "./page.js";
import { reportsTellTheTruth } from "./reports.js";
import { REFUSED, daysAgo, screensOf } from "./screens.js";
import { STORES, file, startDemo, startProxy } from "./services.js";

/** @typedef {import("playwright-core").Page} Page */

const browser = await launch();
after(() => browser.close());

for (const [store, { sample }] of Object.entries(STORES)) {
  describe(`on ${store}`, () => {
    const { screen, service } = screensOf(browser, sample);
    reportsTellTheTruth(screen);
    keepsThePlace(screen);

    screen("points share an axis for each unit, and a zoom fetches the narrower range", "", async (page) => {
      for (const name of ["L3-Z04.CO2", "L2-Z01.CO2"]) await item(page, name).click();
      const whole = await answerTo(page, "/trend", () => item(page, "ROOF.TEMP").click());
      const titles = await page.locator(".legend h3").allTextContents();
      assert.deepEqual(titles, ["Meeting room CO₂", "Open office CO₂", "Outdoor temperature"]);
      const { traces, layout } = await figure(page);
      assert.deepEqual([layout.yaxis.title.text, layout.yaxis2.title.text, layout.yaxis3], ["ppm", "°C", undefined]);
      const marked = traces.filter((trace) => trace.marker?.symbol === "x").flatMap((trace) => trace.y);
      assert.deepEqual(marked, [2350]);
      assert.match(await card(page, "Chart").locator("code").innerText(), /^curl '.*\/trend\?.*edges=true'$/);

      const box = (await page.locator(".nsewdrag").first().boundingBox()) ?? assert.fail();
      const zoomed = await answerTo(page, "/trend", async () => {
        await page.mouse.move(box.x + box.width * 0.4, box.y + 40);
        await page.mouse.down();
        await page.mouse.move(box.x + box.width * 0.6, box.y + 40, { steps: 4 });
        await page.mouse.up();
      });
      assert.ok(zoomed.from > whole.from && zoomed.to < whole.to && zoomed.step_ms < whole.step_ms);
    });

    screen(
      "days are whole but for today, and the file has the screen's dates",
      "point=MTR-MAIN.KWH&range=7d&stat=increase&tz=Asia/Tokyo",
      async (page) => {
        await page.locator(".barlayer .point").first().waitFor();
        const { ts, from } = await answerTo(page, "/aggregates", () => choose(page, "Window", "1d"));
        assert.deepEqual([Date.parse(from), from.slice(11, 16)], [ts[0], "15:00"]);
        assert.deepEqual((await figure(page)).traces[0].marker.pattern.shape, [...Array(7).fill(""), "/"]);
        const inTokyo = new Intl.DateTimeFormat("sv", { timeZone: "Asia/Tokyo" });
        const midnights = ts.map((/** @type {number} */ start) => `${inTokyo.format(start)}T00:00:00.000+09:00`);
        assert.deepEqual((await savedCsv(page, "Chart")).column("ts"), midnights);
      },
    );

    screen(
      "typed dates are local days, and a copied link keeps their zone",
      "point=ROOF.TEMP",
      async (page) => {
        await page.getByLabel("From").fill("31/12/2026");
        await page.keyboard.press("Enter");
        await card(page, "Chart").locator(".notice.error", { hasText: "31/12/2026" }).waitFor();
        await page.getByLabel("From").fill(daysAgo(4));
        await page.getByLabel("To", { exact: true }).fill(daysAgo(3));
        const { from, to } = await answerTo(page, "/trend", () => page.keyboard.press("Enter"));
        const inAuckland = new Intl.DateTimeFormat("sv", {
          timeZone: "Pacific/Auckland",
          dateStyle: "short",
          timeStyle: "short",
        });
        assert.deepEqual(
          [from, to].map((time) => inAuckland.format(new Date(time))),
          [`${daysAgo(4)} 00:00`, `${daysAgo(2)} 00:00`],
        );
        const range = await card(page, "Chart").locator("header .muted").innerText();
        await visit(browser, page.url(), (colleague) => colleague.getByText(range).waitFor());
      },
      { timezoneId: "Pacific/Auckland", ...REFUSED },
    );

    screen("points are found by label and by words, and none needs someone", "", async (page) => {
      await choose(page, "Label", "floor: 2");
      await page.getByText("2 of 11 points").waitFor();
      assert.deepEqual((await savedCsv(page, "Latest values")).column("point_id"), ["L2-Z01.CO2", "L2-Z01.TEMP"]);
      await choose(page, "Label", "Any");
      for (const [typed, count] of /** @type {const} */ ([
        ["co2 room", 1],
        ["CO2", 3],
        ["humidity", 1],
        ["plant", 1],
        ["", 11],
      ])) {
        await page.getByRole("searchbox").fill(typed);
        assert.equal(await item(page, "").count(), count, typed);
      }
      await card(page, "Needs someone").getByText("No point needs someone.").waitFor();
      await choose(page, "Show", "Need someone");
      await page.getByText("0 of 11 points").waitFor();
    });

    screen(
      "the expected band shows the plant that was left on",
      "point=MTR-MAIN.KW&range=7d&tz=UTC&driver=ROOF.TEMP",
      async (page) => {
        const { ts } = await answerTo(page, "/expected", () => choose(page, "Statistic", "Expected mean"));
        assert.deepEqual(
          (await rowsOf(page, "Chart")).map((row) => row.slice(1, 4)),
          [["Higher than expected", "Main demand", "10 h"]],
        );
        assert.match((await rowsOf(page, "Chart"))[0][4], /^1\d[.\d]* kW$/);
        const { traces, layout } = await figure(page);
        assert.deepEqual([traces[1].fill, layout.shapes.length], ["tonexty", 1]);
        const anomalies = (await savedCsv(page, "Chart")).column("anomaly");
        assert.deepEqual([anomalies.length, anomalies.filter((kind) => kind === "high").length], [ts.length, 10]);

        const listed = await rowsOf(page, "Chart");
        const closer = await answerTo(page, "/expected", () =>
          page.getByRole("button", { name: listed[0][0] }).click(),
        );
        assert.equal(closer.ts[0], ts[0], "a closer look learns from the same hours");
        assert.deepEqual(await rowsOf(page, "Chart"), listed);
        const [start, end] = (await figure(page)).layout.xaxis.range;
        assert.equal((end - start) / 3_600_000, 12 + 10 + 12);
      },
    );

    screen("several drivers are chosen by their titles", "point=MTR-MAIN.KW&range=7d", async (page) => {
      await answerTo(page, "/expected", () => choose(page, "Statistic", "Expected mean"));
      await press(page, "Drivers: None");
      const pick = async (/** @type {string} */ title) => {
        await page.getByRole("dialog").getByRole("searchbox").fill(title);
        await answerTo(page, "/expected", () => page.getByRole("dialog").getByRole("option", { name: title }).click());
      };
      await pick("Outdoor temperature");
      await pick("Reception");
      await assertAccessible(page);
      await press(page, "Done");
      assert.match(await card(page, "Chart").locator("code").innerText(), /driver=ROOF\.TEMP&driver=L1-Z02\.CO2/);
    });

    screen(
      "a state is a timeline, beside a chart that appends over one stream",
      "site=Warehouse&point=PUMP-1.RUN&range=6h",
      async (page) => {
        /** @type {string[]} */
        const asked = [];
        page.on("request", (request) => asked.push(new URL(request.url()).pathname));
        await page.getByRole("img", { name: /The states of Sump pump/ }).waitFor();
        assert.deepEqual(await card(page, "States").locator(".swatch").allTextContents(), ["0", "1"]);
        await answerTo(page, "/trend", () => item(page, "HALL.TEMP").click());
        const newest = async () => (await figure(page)).traces[0].x.at(-1);
        const [first, before] = [await newest(), asked.length];
        // The demo writes readings by itself.
        service().run?.([
          "load",
          "readings",
          file("new.csv", `site,point_id,ts,value\nWarehouse,HALL.TEMP,${Date.now()},20\n`),
        ]);
        await page.waitForFunction(
          (time) => /** @type {any} */ (document.querySelector(".panels .js-plotly-plot")).data[0].x.at(-1) > time,
          first,
        );
        assert.deepEqual(asked.slice(before), []);
      },
    );

    // Only there can the test write rows.
    if (store === "Cassandra") {
      screen(
        "a table's live chart takes in no reading of bad quality",
        "view=tables&table=readings_by_point_day&key.site=Warehouse&key.point_id=HALL.TEMP&range=6h",
        async (page) => {
          await drawn(page);
          const rows = [`${Date.now() - 1},9999,64`, `${Date.now()},21.125,0`].map(
            (row) => `Warehouse,HALL.TEMP,${row}`,
          );
          service().run?.([
            "load",
            "readings",
            file("bad.csv", ["site,point_id,ts,value,quality", ...rows].join("\n")),
          ]);
          await page.waitForFunction(() =>
            /** @type {any} */ (document.querySelector(".panels .js-plotly-plot")).data[0].y.includes(21.125),
          );
          assert.ok(!(await figure(page)).traces[0].y.includes(9999));
        },
      );
    }

    screen(
      "a chart is read by touch and by keyboard, and each line can have an axis",
      `point=L2-Z01.CO2&point=L3-Z04.CO2&tz=UTC&from=${daysAgo(5)}&through=${daysAgo(4)}&stat=mean&step=1d`,
      async (page) => {
        await drawn(page);
        const [plot, when] = [page.locator(".panels"), page.locator(".legend .muted").first()];
        const last = await when.innerText();
        await plot.press("ArrowLeft");
        const first = await when.innerText();
        assert.equal(Date.parse(last) - Date.parse(first), 86_400_000);
        await plot.tap({ position: { x: 800, y: 200 } });
        assert.equal(await when.innerText(), last);
        assert.equal((await figure(page)).layout.yaxis2, undefined);
        await choose(page, "Axes", "One for each line");
        await page.locator(".y2title").waitFor();
      },
      { hasTouch: true },
    );

    screen(
      "a table lists its series by name, with their latest values",
      "view=tables&table=device_events",
      async (page) => {
        await item(page, "van-5").waitFor();
        assert.deepEqual(
          await item(page, "").locator(".name").allTextContents(),
          [1, 2, 3, 4, 5].map((van) => `van-${van}`),
        );
        assert.match(await item(page, "van-1").locator(".value").innerText(), /^52\./);
        assert.equal(await page.locator("form.keys datalist option").count(), 5);
        await page.getByLabel("device_id").fill(" van-2 ");
        await page.keyboard.press("Enter");
        assert.equal((await rowsOf(page, "Rows"))[0][0], "van-2");
        assert.match((await savedCsv(page, "Rows")).name, /van-2/);
      },
    );

    screen(
      "the fleet has names, past positions, a summary, rankings, visits and health",
      "view=fleet&range=7d&tz=UTC",
      async (page) => {
        await page.getByText("5 vehicles now").waitFor();
        assert.deepEqual(await item(page, "").locator(".name").allTextContents(), [
          "van-1",
          "van-2",
          "van-3",
          "van-4",
          "van-5",
        ]);
        await page.getByLabel("At", { exact: true }).fill(`${daysAgo(2)} 14:00`);
        await answerTo(page, "/fleet/latest", () => page.keyboard.press("Enter"));
        await page.getByText(/5 vehicles at .*14:00/).waitFor();
        assert.deepEqual(
          (await savedCsv(page, "Positions")).column("ts"),
          Array(5).fill(`${daysAgo(2)}T14:00:00.000+00:00`),
        );
        const open = async (/** @type {string} */ name) => {
          await press(page, name);
          return rowsOf(page, name);
        };
        const summary = await open("Summary");
        const saved = await savedCsv(page, "Summary");
        for (const [name, km] of summary) {
          const metres = Number(saved.column("distance_m")[saved.column("name").indexOf(name)]);
          assert.ok(Math.abs(number(km) - metres / 1000) < 2, name);
        }
        await answerTo(page, "/summary", () => choose(page, "Per", "Day"));
        const periods = (await rowsOf(page, "Summary")).slice(0, 8).map(([, day]) => day);
        assert.deepEqual(periods, [...[7, 6, 5, 4, 3, 2, 1].map(daysAgo), `${daysAgo(0)} (part)`]);
        await open("Ranking");
        await answerTo(page, "/ranking", () => choose(page, "By", "Idling (% of engine time)"));
        assert.equal((await rowsOf(page, "Ranking"))[0][0], "van-5");
        assert.equal((await open("Visits")).length, 50);
        await page.getByRole("button", { name: "Next" }).click();
        await page.getByText(/^51–100 of/).waitFor();
        const health = await open("Health");
        assert.match(health.slice(0, 2).join(), /^van-4,Its fuel fell.*van-2,It burned/);
        await answerTo(page, "/health", () => choose(page, "Label", "depot: South"));
        assert.deepEqual(
          (await rowsOf(page, "Health")).map(([name]) => name),
          ["van-4", "van-3"],
        );
      },
    );

    screen("a vehicle shows its track, trips, breaches, visits and health", "view=fleet&range=7d", async (page) => {
      const { trips } = await answerTo(page, "/trips", () => item(page, "van-2").click());
      await card(page, "Track").locator(".js-line").last().waitFor({ state: "attached" });
      await page.getByText(`${trips.length} trips`).waitFor();
      assert.equal((await savedCsv(page, "Trips")).lines.length, trips.length + 1);
      assert.equal((await rowsOf(page, "Rule breaches"))[0][1], "Over 55 km/h in the inner ring");
      assert.ok((await rowsOf(page, "Visits")).some(([, zone]) => zone === "Depot"));
      assert.match((await rowsOf(page, "Health")).join(), /It burned/);
      await card(page, "Trips").getByRole("button", { name: "Top speed (km/h)" }).waitFor();

      const whole = (await rowsOf(page, "Trips"))[3];
      await answerTo(page, "/trips", () => card(page, "Trips").getByRole("button", { name: whole[0] }).click());
      assert.deepEqual(await rowsOf(page, "Trips"), [whole]);
      await answerTo(page, "/trend", () => page.getByRole("checkbox", { name: "rpm" }).check());
      assert.deepEqual(await page.locator(".legend h3").allTextContents(), ["speed", "fuel_pct", "rpm"]);
    });

    screen("a vehicle without data is not said to have stood still", "view=fleet&device=van-9", async (page) => {
      for (const name of ["Track", "Trips"]) await card(page, name).getByText("This vehicle has no data").waitFor();
      assert.doesNotMatch(await page.locator("main").innerText(), /no travel|no trip|0 km|not move/);
    });

    screen(
      "a table is charted and paged, and a bad field shows the problem",
      "view=tables&table=readings_by_point_day&tz=UTC",
      async (page) => {
        await page.getByLabel("site").fill("HQ");
        await page.getByLabel("point_id").fill("ROOF.TEMP");
        await page.keyboard.press("Enter");
        await drawn(page);
        const first = await rowsOf(page, "Rows");
        await answerTo(page, "/rows", () => page.getByRole("button", { name: "Next" }).click());
        const second = await rowsOf(page, "Rows");
        const gap = Date.parse(first[49][2]) - Date.parse(second[0][2]);
        assert.ok(gap > 0 && gap <= 60_000 && second.length === 50);
        await page.goto(`${page.url()}&field=missing`);
        assert.match(await page.locator(".notice.error").innerText(), /missing/);
      },
      REFUSED,
    );

    screen(
      "every view fits a phone, where a link restores a chart with its gap",
      "site=HQ&point=L3-Z04.CO2&range=7d",
      async (page) => {
        await drawn(page);
        assert.equal(await page.locator(LINE).count(), 2);
        assert.ok(await fitsItsWidth(page));
        for (const query of [
          "view=reports",
          "view=fleet&page=health",
          "view=fleet&device=van-1",
          "view=tables&table=device_events&key.device_id=9df618f9-7027-50e4-877b-5ec12ad80521",
        ]) {
          await page.goto(`${service().origin}/?${query}`);
          await page.locator("tbody tr").first().waitFor();
          assert.ok(await fitsItsWidth(page), query);
        }
      },
      { width: 375 },
    );

    for (const [fault, words] of /** @type {const} */ ([
      ["hung", "does not answer"],
      ["down", "status 502"],
    ])) {
      test(`every panel says that the service is ${fault}, and recovers by itself`, async (context) => {
        const proxy = await startProxy(service().origin);
        context.after(proxy.stop);
        /** @param {Page} page */
        async function steps(page) {
          /** @param {() => Promise<boolean>} holds */
          async function passTimeUntil(holds) {
            for (let turn = 0; !(await holds()); turn++) {
              assert.ok(turn < 400, (await page.locator(".notice").allInnerTexts()).join("|"));
              await page.clock.runFor(2000);
              await new Promise((resolve) => setTimeout(resolve, 30));
            }
          }
          const failed = () => page.locator(".card > .notice:visible", { hasText: words }).count();
          for (const [query, panels] of /** @type {const} */ ([
            ["point=ROOF.TEMP", 2],
            ["view=fleet&device=van-1", 7],
          ])) {
            await page.goto(`${proxy.origin}/?${query}`);
            await drawn(page);
            proxy.become(fault);
            await passTimeUntil(async () => (await failed()) === panels);
            assert.equal(await page.locator("main .body:visible").count(), 0);
            if (fault === "down") {
              await card(page, "Chart").getByRole("button", { name: "CSV" }).click();
              await page.getByText("The file was not saved.").waitFor();
            }
            proxy.become("well");
            await passTimeUntil(async () => (await page.locator(".notice:not(:empty), .outdated").count()) === 0);
            assert.equal(await page.locator(".body:visible").count(), panels);
          }
        }
        await visit(browser, proxy.origin, steps, { expectedError: /status of 502|net::ERR/, hasClock: true });
      });
    }
  });
}

test("a vehicle whose events have no position is not said to have stood still", async (context) => {
  const events = `device_id,ts,speed\nobd,${daysAgo(1)} 10:00,50\nobd,${daysAgo(1)} 10:01,60\n`;
  const service = await startDemo(file("obd.csv", events));
  context.after(service.stop);
  await visit(browser, `${service.origin}/?view=fleet&range=7d`, async (page) => {
    await item(page, "obd").click();
    for (const name of ["Track", "Trips"]) await card(page, name).getByText("no valid position").waitFor();
  });
});
