import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { fetchTrend } from "./client.js";
import { startDemo } from "./services.js";

test("a generated client type-checks and fetches a trend", async (context) => {
  const check = "npm run generate && npx --no -- tsc --checkJs --strict --noEmit --skipLibCheck --types node";
  const { status, stdout, stderr } = spawnSync(`${check} --module preserve --target es2023 client.js`, {
    shell: true,
    encoding: "utf8",
  });
  assert.equal(status, 0, stdout + stderr);

  const demo = await startDemo("--no-rollups");
  context.after(demo.stop);
  const { series } = await fetchTrend(demo.origin);
  assert.equal(series[0].name, "L3-Z04.CO2");
  assert.ok(series[0].ts.length > 100);
});
