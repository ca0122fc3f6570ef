// Runs the binary under test, on the demo or on the local Cassandra, and a proxy that can fail.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const BINARY = process.env.TRENDGATE_BIN ?? assert.fail("Set TRENDGATE_BIN to the trendgate binary.");

const folder = mkdtempSync(join(tmpdir(), "trendgate-"));
process.once("exit", () => rmSync(folder, { recursive: true }));

/**
 * Writes a temporary file, and returns its path.
 * @param {string} name
 * @param {string} text
 */
export function file(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

/**
 * Starts a service on a free port, and returns once it is ready.
 * @param {string[]} command
 */
async function start(command) {
  const flags = ["--listen", "127.0.0.1:0", "--log-level", "error"];
  const child = spawn(BINARY, [...command, ...flags], { stdio: ["ignore", "pipe", "inherit"] });
  process.once("exit", () => child.kill());
  const exit = once(child, "exit");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exit]);
  const origin = /^Listening on (\S+)$/.exec(line)?.[1] ?? assert.fail(`The service did not start: ${line}`);
  while (!(await fetch(`${origin}/readyz`)).ok) await setTimeout(100);
  async function stop() {
    child.kill();
    await exit;
  }
  return { origin, stop };
}

/** @param {string[]} args */
export const startDemo = (...args) => start(["demo", ...args]);

/**
 * @param {string[][]} loads What each `load` is given.
 * @param {string[]} settings Flags of every command.
 */
async function startOnNewKeyspace(loads, settings) {
  const flags = [...settings, "--nodes", `127.0.0.1:${process.env.CASSANDRA_PORT ?? 9042}`];
  flags.push("--keyspace", `browser_${randomBytes(8).toString("hex")}`);
  const run = (/** @type {string[]} */ job) => void execFileSync(BINARY, [...job, ...flags], { stdio: "pipe" });
  [["init"], ...loads.map((load) => ["load", ...load]), ["rollup"]].forEach(run);
  return { ...(await start(["serve", ...flags])), run };
}

function startSampleOnCassandra() {
  const files = { config: "config.toml", geofences: "zones.geojson", points: "points.csv", vehicles: "vehicles.csv" };
  const flags = Object.entries(files).flatMap(([flag, name]) => [
    `--${flag}`,
    fileURLToPath(new URL(`../../src/jobs/sample/${name}`, import.meta.url)),
  ]);
  return startOnNewKeyspace([["sample"]], flags);
}

/**
 * How each store serves the demo's sample, and files of readings or events.
 * @type {Record<string, { sample: () => ReturnType<typeof start>, files: (files: Record<string, string>, flags: string[]) => ReturnType<typeof start> }>}
 */
export const STORES = {
  demo: { sample: startDemo, files: (files, flags) => startDemo(...Object.values(files), ...flags) },
  Cassandra: {
    sample: startSampleOnCassandra,
    files: (files, flags) => startOnNewKeyspace(Object.entries(files), flags),
  },
};

/**
 * A proxy in front of a service. Its `become` also affects the answers that are under way.
 * @param {string} upstream
 */
export async function startProxy(upstream) {
  let state = "well";
  /** @type {Set<import("node:http").ServerResponse>} */
  const open = new Set();
  const server = createServer((incoming, outgoing) => {
    if (state === "down") return outgoing.writeHead(502).end("Bad gateway");
    open.add(outgoing);
    outgoing.on("close", () => open.delete(outgoing));
    if (state === "hung") return;
    const forwarded = request(upstream + incoming.url, { headers: incoming.headers }, (answer) => {
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers);
      answer.on("data", (piece) => state === "hung" || outgoing.write(piece));
      answer.on("end", () => outgoing.end());
    });
    forwarded.on("error", () => outgoing.destroy()).end();
    outgoing.on("close", () => forwarded.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`,
    /** @param {"well" | "hung" | "down"} next */
    become(next) {
      state = next;
      if (next === "down") open.forEach((answer) => answer.destroy());
    },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
