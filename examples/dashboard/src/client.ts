import createClient from "openapi-fetch";
import type { components, paths } from "./api";

declare const API_URL: string;

export type Schemas = components["schemas"];
export const baseUrl = API_URL;
export const api = createClient<paths>({ baseUrl, fetch: fetchWithToken });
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

let token: Promise<string> | undefined;

/** The page's token, from its own back end. Given one that has ended, it fetches the next. */
export async function currentToken(ended?: string): Promise<string> {
  const known = token;
  const isGood = await known?.then((text) => text !== ended, () => false);
  // Another panel may have asked for the next meanwhile.
  if (!isGood && token === known) token = fetch("/token").then((answer) => answer.text());
  return token!;
}

/** It tries again with a new token, and waits while the service is starting or full. */
async function fetchWithToken(request: Request, ended?: string): Promise<Response> {
  const sent = await currentToken(ended);
  request.headers.set("Authorization", `Bearer ${sent}`);
  const answer = await fetch(request.clone());
  if (answer.status === 401 && !ended) return fetchWithToken(request, sent);
  const seconds = Number(answer.headers.get("Retry-After"));
  if (!seconds) return answer;
  await new Promise((resume) => setTimeout(resume, seconds * 1000));
  return fetchWithToken(request);
}
