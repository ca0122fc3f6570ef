import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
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

/**
 * A call with the document's examples, whose answer must have a known type.
 * @param {[string, { get: { parameters: { name: string, in: string, example?: unknown }[] } }]} route
 */
function typedCall([path, { get }]) {
  const examples = (/** @type {string} */ place) => {
    const given = get.parameters.filter((one) => one.in === place && one.example !== undefined);
    return given.length > 0 ? Object.fromEntries(given.map((one) => [one.name, one.example])) : undefined;
  };
  const params = { path: examples("path"), query: examples("query") };
  return `known((await api.GET("${path}", { params: ${JSON.stringify(params)} })).data!, true);`;
}

test("a call to every route has a typed answer", () => {
  const { paths } = JSON.parse(readFileSync("../../openapi/openapi.json", "utf8"));
  const routes = Object.entries(paths).filter(([path]) => path.startsWith("/v1/"));
  assert.ok(routes.length > 35);
  const program = [
    'import createClient from "openapi-fetch";',
    'const api = createClient<import("./api.js").paths>();',
    "declare function known<T>(data: T, hasMembers: [keyof T] extends [never] ? false : [T] extends [never] ? false : true): void;",
    ...routes.map(([path, item]) => typedCall([path, { get: { parameters: [], ...item.get } }])),
    "// @ts-expect-error The check itself can fail.",
    "known(null as unknown, true);",
  ];
  const options = { shell: true, encoding: /** @type {const} */ ("utf8") };
  spawnSync("npm run generate", options);
  writeFileSync("generated/calls.ts", program.join("\n"));
  const check = "npx --no -- tsc --strict --noEmit --skipLibCheck --module preserve --target es2023 generated/calls.ts";
  const { status, stdout, stderr } = spawnSync(check, options);
  assert.equal(status, 0, stdout + stderr);
});
