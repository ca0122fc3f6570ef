// Runs the binary under test.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

export const BINARY = process.env.TRENDGATE_BIN ?? assert.fail("Set TRENDGATE_BIN to the trendgate binary.");

/**
 * Starts `trendgate demo` on a free port.
 * @param {string[]} args
 */
export async function startDemo(...args) {
  const command = ["demo", "--listen", "127.0.0.1:0", "--log-level", "warn", ...args];
  const child = spawn(BINARY, command, { stdio: ["ignore", "pipe", "inherit"] });
  process.once("exit", () => child.kill());
  const exit = once(child, "exit");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exit]);
  const origin = /^Listening on (\S+)$/.exec(line)?.[1] ?? assert.fail(`The demo did not start: ${line}`);
  async function stop() {
    child.kill();
    await exit;
  }
  return { origin, stop };
}
