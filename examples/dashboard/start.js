// Starts the demo, and serves the page from another origin. TRENDGATE_BIN names a binary that is built already.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { context } from "esbuild";

const port = Number(process.env.PORT ?? 5173);
const origin = `http://127.0.0.1:${port}`;
const binary = process.env.TRENDGATE_BIN;
const [program, ...build] = binary ? [binary] : ["cargo", "run", "--profile", "quick", "--"];
const flags = ["--rooms", "200", "--listen", "127.0.0.1:0", "--cors-origin", origin, "--log-level", "warn"];

const demo = spawn(program, [...build, "demo", ...flags], { stdio: ["ignore", "pipe", "inherit"] });
demo.once("exit", (code) => process.exit(code ?? 1));
process.once("exit", () => demo.kill());
process.once("SIGTERM", () => process.exit());

createInterface(demo.stdout).once("line", async (line) => {
  const url = line.replace("Listening on ", "");
  while (!(await fetch(`${url}/readyz`)).ok) await setTimeout(200);
  const page = await context({
    entryPoints: ["src/main.ts"],
    outdir: ".",
    bundle: true,
    write: false,
    format: "esm",
    define: { API_URL: JSON.stringify(url) },
  });
  await page.serve({ host: "127.0.0.1", port, servedir: "." });
  console.log(`The dashboard is at ${origin}/`);
});
