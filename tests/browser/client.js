// A client typed by the OpenAPI document, as docs/frontend.md shows it.

import createClient from "openapi-fetch";

/** @param {string} baseUrl */
export async function fetchTrend(baseUrl) {
  /** @type {import("openapi-fetch").Client<import("./generated/api.js").paths>} */
  const api = createClient({ baseUrl });
  const { data, error } = await api.GET("/v1/sites/{site}/trend", {
    params: { path: { site: "HQ" }, query: { point: ["L3-Z04.CO2"], from: "now-7d", width: 800 } },
  });
  if (error) throw new Error(error.detail);
  // @ts-expect-error The types are real: a trend has no rows.
  void data.rows;
  return data;
}
