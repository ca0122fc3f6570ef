import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { launch, visit } from "./browser.js";

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/** @param {import("node:test").TestContext} context */
async function startExample(context) {
  const env = { ...process.env, PORT: String(await freePort()) };
  const command = ["--prefix", "../../examples/dashboard", "start"];
  const npm = spawn("npm", command, { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  context.after(() => process.kill(-Number(npm.pid)));
  for await (const line of createInterface(npm.stdout)) {
    if (line.startsWith("The dashboard is at ")) return line.replace("The dashboard is at ", "");
  }
  return assert.fail("The example did not start.");
}

/** Whether a chart has a fair amount of its line's blue, which its axes lack. */
const isDrawn = (/** @type {string} */ selector) => {
  const canvas = /** @type {HTMLCanvasElement | null} */ (document.querySelector(`${selector} canvas`));
  const pixels = canvas?.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
  return [...pixels].filter((blue, at) => at % 4 === 2 && blue > pixels[at - 2] + 100).length > 50;
};

test("the example fills every panel, over one stream", async (context) => {
  const url = await startExample(context);
  const browser = await launch();
  context.after(() => browser.close());
  /** @param {import("playwright-core").Page} page */
  async function steps(page) {
    /** @type {string[]} */
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await page.reload();
    for (const panel of ["#trend", "#live", "#bars", "#states", "#histogram", "#tiles li:last-child"]) {
      await page.waitForFunction(isDrawn, panel, { polling: 200 });
    }
    assert.equal(await page.locator("#tiles output", { hasText: /^\d+(\.\d+)? °C$/ }).count(), 200);
    assert.match(await page.locator("#vehicles tbody").innerText(), /van-1\t\d+\.\d+\t/);

    const newest = await page.locator("#live").getAttribute("data-newest");
    await page.locator(`#live:not([data-newest="${newest}"])`).waitFor();

    const plot = page.locator("#trend .u-over");
    const zoomed = page.waitForResponse(/aggregates.*from=\d/);
    await plot.dragTo(plot, { sourcePosition: { x: 100, y: 50 }, targetPosition: { x: 150, y: 50 } });
    assert.match((await (await zoomed).json()).step, /^\dm$/);

    assert.equal(await page.locator("#problem").innerText(), "");
    assert.equal(requests.filter((request) => request.includes("/stream")).length, 1);
    if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT, fullPage: true });
  }
  await visit(browser, url, steps, { hasOwnApi: true });
});
