// The explorer with keys, with odd names and at scale, and the pages that come with it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { after, test } from "node:test";
import { launch, visit } from "./browser.js";
import { answerTo, card, drawn, item, rowsOf, savedCsv } from "./page.js";
import { BINARY, file, startDemo } from "./services.js";

/** @typedef {import("playwright-core").Page} Page */

const HOSTILE = "<img src=x onerror=console.error(1)>";

const [browser, demo] = await Promise.all([launch(), startDemo()]);
after(() => Promise.all([browser.close(), demo.stop()]));

test("a live value changes", () =>
  visit(browser, demo.origin, async (page) => {
    const value = item(page, "MTR-MAIN.KWH").locator(".value");
    const before = await value.innerText();
    await value.filter({ hasNotText: before }).waitFor();
    assert.notEqual(await value.innerText(), before);
  }));

test("latest values are saved as CSV in which names stay text", async (context) => {
  const rows = ["=SUM(A1),2015-03-02T10:00:00Z,-2.5", '"a,""b""",2015-03-02T10:00:00Z,NA'];
  const small = await startDemo("--site", "Lab", file("names.csv", `point_id,ts,value\n${rows.join("\n")}\n`));
  context.after(small.stop);
  await visit(browser, small.origin, async (page) => {
    const { name, lines } = await savedCsv(page, "Latest values");
    assert.match(name, /^Lab_.*latest.*\.csv$/);
    assert.deepEqual(
      lines.slice(1).map((line) => line.split("2015")[0]),
      ["'=SUM(A1),", '"a,""b""",'],
    );
  });
});

test("a key is asked for, saves a file, stays out of every URL, and can be forgotten", async (context) => {
  const { stdout, stderr } = spawnSync(BINARY, ["key", "new", "--site", "Lab"], { encoding: "utf8" });
  const key = stderr.trim();
  const readings = file(
    "one.csv",
    "site,point_id,ts,value\nLab,T1,2015-03-02T10:00:00Z,1\nLab,T1,2015-03-02T10:05:00Z,2\n",
  );
  const guarded = await startDemo("--config", file("keys.toml", stdout), readings);
  context.after(guarded.stop);
  /** @param {Page} page */
  async function steps(page) {
    page.on("request", (request) => assert.ok(!request.url().includes(key)));
    await page.getByLabel("API key").fill("wrong");
    await page.keyboard.press("Enter");
    await page.getByRole("dialog").getByText("That API key is not known.").waitFor();
    await page.getByLabel("API key").fill(key);
    await page.keyboard.press("Enter");
    await item(page, "T1").click();
    await drawn(page);
    assert.match(await card(page, "Chart").locator("code").innerText(), /Bearer \$API_KEY/);
    assert.ok(!page.url().includes(key) && !(await page.content()).includes(key));
    assert.deepEqual((await savedCsv(page, "Chart")).column("value"), ["1.0", "2.0"]);

    await page.goto(`${guarded.origin}/?site=Other`);
    await card(page, "Latest values").getByText("Refused").waitFor();

    await page.getByRole("button", { name: "Key" }).click();
    await page.getByRole("button", { name: "Forget the key" }).click();
    await page.getByRole("heading", { name: "This service needs a key" }).waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    assert.equal(await item(page, "T1").count(), 0);
  }
  await visit(browser, guarded.origin, steps, { expectedError: /status of 40[13]/ });
});

test("20,000 old points stay small in the DOM, and a hostile name stays text", async (context) => {
  const rows = Array.from({ length: 19_999 }, (_, index) => `Big,P${index},2015-03-02T10:00:00Z,${index}`);
  rows.push(`Big,${HOSTILE},2015-03-02T10:00:00Z,1`, `Big,${HOSTILE},2015-03-02T10:05:00Z,2`);
  const big = await startDemo("--no-rollups", file("big.csv", `site,point_id,ts,value\n${rows.join("\n")}\n`));
  context.after(big.stop);
  await visit(browser, big.origin, async (page) => {
    await page.getByText("20,000 points").waitFor();
    await page.getByRole("listbox").press("End");
    assert.match(await item(page, "P9999").innerText(), /years ago/);
    assert.ok((await item(page, "").count()) < 40);

    await page.getByRole("searchbox").fill("onerror");
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await drawn(page);
    assert.equal(await page.locator(".legend h3").innerText(), HOSTILE);
    assert.match(await item(page, "").locator(".name").innerText(), /^<img src=x.*\(1\)>$/);
    assert.equal(await page.locator("aside img, main img").count(), 0);

    await page.getByRole("button", { name: "Back to now" }).click();
    await page.getByText("Its latest reading is at 2015-03-02").waitFor();
    await page.getByRole("button", { name: "Go to the latest data" }).click();
    await page.locator(".panels").waitFor();
  });
});

test("2,000 vehicles stay small in the DOM, and are reached by keyboard", async (context) => {
  const hourAgo = Date.now() - 3_600_000;
  const rows = Array.from({ length: 2000 }, (_, index) => `bus-${index},${hourAgo},${50 + index / 1e4},${index % 7}`);
  const big = await startDemo(file("buses.csv", `device_id,ts,lat,lon\n${rows.join("\n")}\n`));
  context.after(big.stop);
  await visit(
    browser,
    `${big.origin}/?view=fleet`,
    async (page) => {
      await card(page, "Positions").getByText("2,000 vehicles").waitFor();
      assert.ok((await item(page, "").count()) < 40);
      await page.getByRole("button", { name: "Summary" }).press("Enter");
      assert.equal((await rowsOf(page, "Summary")).length, 50);
      await page.getByRole("listbox").press("End");
      await page.keyboard.press("Enter");
      await page.getByRole("heading", { name: "bus-1999" }).waitFor();
    },
    { expectedError: /status of 404/ },
  );
});

test("Try it out on /docs/ returns data", () =>
  visit(browser, `${demo.origin}/docs/`, async (page) => {
    await page.getByRole("link", { name: "trendgate explorer" }).waitFor();
    assert.match(await page.title(), /trendgate/);
    await page.locator('.opblock-get [data-path="/v1/sites/{site}/trend"]').click();
    await page.getByRole("button", { name: "Try it out" }).click();
    const { series } = await answerTo(page, "/trend", () => page.getByRole("button", { name: "Execute" }).click());
    assert.ok(series[0].ts.length > 0);
    assert.match(await page.locator(".live-responses-table").innerText(), /step_ms/);
  }));

test("/docs/ shows a table once it has a key that covers it", async () => {
  const table = '[tables.pumps]\nsource = "pumps"\ntime = { name = "at", type = "timestamp" }\n';
  const fields = 'keys = [{ name = "id", type = "text" }]\nfields = [{ name = "bar", type = "double" }]\n';
  const key = `[[keys]]\nall = true\nsha256 = "${createHash("sha256").update("tg_docs").digest("hex")}"\n`;
  const rows = file("docs.csv", "ts,p\n2026-10-27,1\n");
  const service = await startDemo(rows, "--config", file("docs.toml", table + fields + key));
  await visit(browser, `${service.origin}/docs/`, async (page) => {
    const route = page.locator('.opblock-get [data-path="/v1/tables/pumps/rows"]');
    await page.getByRole("button", { name: "Authorize" }).first().click();
    assert.equal(await route.count(), 0);
    await page.locator(".auth-container input").last().fill("tg_docs");
    await page.getByRole("button", { name: "Apply credentials" }).last().click();
    await route.waitFor();
  }).finally(service.stop);
});

test("files carry a policy and can be revalidated", async () => {
  for (const path of ["/", "/explorer/main.js", "/explorer/plotly.min.js"]) {
    const { headers } = await fetch(demo.origin + path, { method: "HEAD" });
    assert.match(headers.get("content-security-policy") ?? "", /^default-src 'self';/);
    const again = await fetch(demo.origin + path, { headers: { "If-None-Match": headers.get("etag") ?? "" } });
    assert.equal(again.status, 304);
  }
});
