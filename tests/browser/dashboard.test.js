import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { sign } from "../../examples/dashboard/token.js";
import { launch, visit } from "./browser.js";
import { file } from "./services.js";

const TOKEN_SECRET = "only for this test, and 32 bytes long";

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/** @param {import("node:test").TestContext} context */
async function startExample(context) {
  const [cert, key] = [file("cert.pem", ""), file("key.pem", "")];
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], { stdio: "ignore" });
  const secure = { TRENDGATE_HTTPS_CERT: cert, TRENDGATE_HTTPS_KEY: key, TOKEN_SECRET };
  const env = { ...process.env, ...secure, PORT: String(await freePort()) };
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

test("the example fills every panel, over one stream, and renews its token", async (context) => {
  const url = await startExample(context);
  const browser = await launch();
  context.after(() => browser.close());
  /** @param {import("playwright-core").Page} page */
  async function steps(page) {
    await page.locator("#vehicles tbody tr").first().waitFor({ timeout: 180_000 });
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

    const network = await page.context().newCDPSession(page);
    const protocols = new Set();
    network.on("Network.responseReceived", ({ type, response }) => {
      if (["Fetch", "EventSource"].includes(type) && response.url.includes("/v1/")) protocols.add(response.protocol);
    });
    await network.send("Network.enable");
    // This token of 15 minutes was issued nearly that long ago.
    await page.route("**/token", (route) => route.fulfill({ body: sign(TOKEN_SECRET, Date.now() - 885_000) }), { times: 1 });
    const renewed = page.waitForResponse(/stream.*last_event_id=[^&]/, { timeout: 60_000 });
    await page.reload();
    assert.equal((await renewed).status(), 200);
    const last = await page.locator("#live").getAttribute("data-newest");
    await page.locator(`#live:not([data-newest="${last}"])`).waitFor();
    assert.deepEqual([...protocols], ["h2"]);
  }
  await visit(browser, url, steps, { hasOwnApi: true, expectedError: /status of 503/ });
});
