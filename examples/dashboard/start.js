// Starts the demo, and serves the page and its tokens from another origin.
// TRENDGATE_BIN names a binary that is built already. With TRENDGATE_HTTPS_CERT and TRENDGATE_HTTPS_KEY, both speak HTTPS.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { basename, extname, join } from "node:path";
import { createInterface } from "node:readline";
import { build } from "esbuild";
import { sign } from "./token.js";

const { PORT = "5173", TRENDGATE_BIN: binary, TRENDGATE_HTTPS_CERT: cert, TRENDGATE_HTTPS_KEY: key } = process.env;
const origin = `${cert ? "https" : "http"}://127.0.0.1:${PORT}`;
const secret = process.env.TOKEN_SECRET ?? randomBytes(32).toString("hex");
/** @type {Record<string, string>} */
const MEDIA_TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

/** Returns its address. */
async function startDemo() {
  const folder = mkdtempSync(join(tmpdir(), "trendgate-"));
  writeFileSync(join(folder, "token.secret"), secret);
  writeFileSync(join(folder, "config.toml"), '[tokens]\nsecret_file = "token.secret"\n');
  const [program, ...cargo] = binary ? [binary] : ["cargo", "run", "--profile", "quick", "--"];
  const flags = ["--rooms", "200", "--listen", "127.0.0.1:0", "--cors-origin", origin, "--log-level", "warn"];
  const command = [...cargo, "demo", "--config", join(folder, "config.toml"), ...flags];
  const demo = spawn(program, command, { stdio: ["ignore", "pipe", "inherit"] });
  demo.once("exit", (code) => process.exit(code ?? 1));
  process.once("exit", () => {
    demo.kill();
    rmSync(folder, { recursive: true });
  });
  process.once("SIGTERM", () => process.exit()).once("SIGINT", () => process.exit());
  const [line] = await once(createInterface(demo.stdout), "line");
  return line.replace("Listening on ", "");
}

const define = { API_URL: JSON.stringify(await startDemo()) };
const built = await build({ entryPoints: ["src/main.ts"], outdir: ".", bundle: true, write: false, format: "esm", define });
const files = new Map(built.outputFiles.map(({ path, text }) => [`/${basename(path)}`, text]));
files.set("/", readFileSync("index.html", "utf8"));

/** @type {http.RequestListener} */
function answer({ url = "/" }, response) {
  if (url === "/token") response.writeHead(200, { "Cache-Control": "no-store" }).end(sign(secret));
  else response.writeHead(files.has(url) ? 200 : 404, { "Content-Type": MEDIA_TYPES[extname(url) || ".html"] ?? "" }).end(files.get(url));
}

const server = cert && key ? https.createServer({ cert: readFileSync(cert), key: readFileSync(key) }) : http.createServer();
await once(server.on("request", answer).listen(Number(PORT), "127.0.0.1"), "listening");
console.log(`The dashboard is at ${origin}/`);
