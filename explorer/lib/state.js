// All of the explorer's state is the page's query string, so any view can be bookmarked or shared.

/** @typedef {Record<string, string | string[] | null | undefined>} Params */

/** @param {string} name */
export const get = (name) => new URLSearchParams(location.search).get(name);

/** @param {string} name */
export const getAll = (name) => new URLSearchParams(location.search).getAll(name);

/**
 * A query string with `params` laid over `base`. A list repeats its name, and null removes it.
 * @param {Params} params
 */
export function queryString(params, base = "") {
  const query = new URLSearchParams(base);
  for (const [name, values] of Object.entries(params)) {
    query.delete(name);
    for (const value of [values ?? []].flat()) query.append(name, value);
  }
  const text = query.toString().replaceAll("%3A", ":").replaceAll("%2F", "/");
  return text && `?${text}`;
}

/**
 * Changes the state as one step of the browser's history.
 * @param {Params} changes
 * @param {string} base The state to start from.
 */
export function set(changes, base = location.search) {
  const query = queryString(changes, base);
  if (query === location.search) return;
  history.pushState(null, "", location.pathname + query);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Fills in a default, without a step in the history.
 * @param {Params} changes
 */
export function amend(changes) {
  remember(changes);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Keeps something in the address that only its own control cares about, such as a search.
 * @param {Params} changes
 */
export function remember(changes) {
  history.replaceState(null, "", location.pathname + queryString(changes, location.search));
}

/**
 * Adds a value to a list of the state, or takes it out.
 * @param {string} name
 * @param {string} value
 */
export function toggled(name, value) {
  const all = getAll(name);
  return all.includes(value) ? all.filter((other) => other !== value) : [...all, value];
}

/**
 * Calls `listener` now and after each change, until `signal` aborts.
 * @param {AbortSignal | undefined} signal
 * @param {() => void} listener
 */
export function watch(signal, listener) {
  if (signal?.aborted) return;
  addEventListener("popstate", listener, { signal });
  listener();
}
