// Calls to the public API. URLs are relative, so the explorer also works behind a path prefix.

import { askForKey, currentKey } from "./key.js";
import { queryString } from "./state.js";

/** A little over the service's default deadline, so that its own refusal comes first. */
export const PATIENCE_MS = 35_000;

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {boolean} mayPass Whether the same request may succeed later.
   * @param {Partial<Schemas["Problem"]>} problem What the service said, if it did.
   */
  constructor(message, mayPass, problem = {}) {
    super(message);
    this.problem = problem;
    this.mayPass = mayPass;
  }
}

/**
 * @param {string[]} path The segments after `/v1`, not yet encoded.
 * @param {import("./state.js").Params} params
 */
export function apiUrl(path, params = {}) {
  return new URL(`v1/${path.map(encodeURIComponent).join("/")}${queryString(params)}`, location.href).href;
}

/**
 * A shell command for the same request. It names a variable in place of the key.
 * @param {string} url
 */
export function curlLine(url) {
  const header = currentKey() ? ' -H "Authorization: Bearer $API_KEY"' : "";
  return `curl${header} '${url.replaceAll("'", "%27")}'`;
}

/**
 * A good response. A refusal throws the problem's `detail`, and a 401 also asks for a key.
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<Response>}
 */
async function respond(url, signal) {
  const key = currentKey();
  const response = await fetch(url, { signal, headers: key ? { Authorization: `Bearer ${key}` } : {} });
  if (response.ok) return response;
  // A proxy's error page is no problem object.
  const problem = await response.json().catch(() => ({}));
  const { detail = `The service answered with status ${response.status}.` } = problem;
  const reason = key ? detail : "It stays in this tab. The operator makes one with “trendgate key new”.";
  if (response.status === 401 && !signal.aborted) askForKey(reason);
  throw new Failure(detail, response.status >= 500 || response.status === 429, problem);
}

/**
 * Hands each piece of an answer to `take`. It gives up once the service has been silent for too long.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {(piece: Uint8Array<ArrayBuffer>) => void} take
 */
export async function receive(url, signal, take) {
  const silence = new AbortController();
  let timer = 0;
  const waitAgain = () => {
    clearTimeout(timer);
    timer = window.setTimeout(() => silence.abort(), PATIENCE_MS);
  };
  try {
    waitAgain();
    const { body, headers } = await respond(url, AbortSignal.any([signal, silence.signal]));
    const reader = body?.getReader();
    for (let piece; (piece = (await reader?.read())?.value); waitAgain()) take(piece);
    return headers;
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(silence.signal.aborted ? "The service does not answer." : "The service cannot be reached.", true);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} url
 * @param {AbortSignal} signal
 */
export async function getFile(url, signal) {
  /** @type {Uint8Array<ArrayBuffer>[]} */
  const pieces = [];
  const headers = await receive(url, signal, (piece) => pieces.push(piece));
  const name = /filename="([^"]+)"/.exec(headers.get("Content-Disposition") ?? "")?.[1] ?? "trendgate";
  return new File(pieces, name);
}

/**
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export const getJson = async (url, signal) => JSON.parse(await (await getFile(url, signal)).text());
