import createClient from "openapi-fetch";
import type { components, paths } from "./api";

declare const API_URL: string;

export type Schemas = components["schemas"];
export const baseUrl = API_URL;
export const api = createClient<paths>({ baseUrl });
export const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** An answer's data. A problem is thrown, in the words of the service. */
export async function dataOf<T>(call: Promise<{ data?: T; error?: Schemas["Problem"] }>): Promise<T> {
  const { data, error } = await call;
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

/** Shows what went wrong, or clears that. */
export function report(problem = ""): void {
  document.querySelector("#problem")!.textContent = problem;
}
