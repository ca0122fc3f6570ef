// Calls to the public API. URLs are relative, so the explorer also works behind a path prefix.

import { askForKey, currentKey } from "./key.js";
import { queryString } from "./state.js";

/**
 * @param {string[]} path The segments after `/v1`, not yet encoded.
 * @param {import("./state.js").Params} params
 */
export function apiUrl(path, params = {}) {
  return new URL(`v1/${path.map(encodeURIComponent).join("/")}${queryString(params)}`, location.href).href;
}

/**
 * For `EventSource` and download links, which cannot send a header.
 * @param {string} url
 */
export function withToken(url) {
  const address = new URL(url);
  address.search = queryString({ access_token: currentKey() }, address.search);
  return address.href;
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
 * The JSON answer. Asks for a key on a 401; any other failure throws the problem's `detail`.
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function getJson(url, signal) {
  for (;;) {
    const key = currentKey();
    const response = await fetch(url, { signal, headers: key ? { Authorization: `Bearer ${key}` } : {} }).catch(
      (cause) => Promise.reject(new Error("The service cannot be reached.", { cause })),
    );
    if (response.ok) return response.json();
    // A proxy's error page is no problem object.
    const { detail = `The service answered with status ${response.status}.` } = await response.json().catch(() => ({}));
    const reason = key ? detail : "It stays in this tab. The operator makes one with “trendgate key new”.";
    const hasNewKey = response.status === 401 && (key !== currentKey() || (await askForKey(reason)));
    if (!hasNewKey) throw new Error(detail);
  }
}
