// Finds items by the words that people type.

/**
 * @typedef {object} Entry
 * @property {string} id
 * @property {string} title
 * @property {string} [keywords] Whatever else it may be found by.
 */

/** A shorter part of an id that the list does not show would match by chance. */
const LEAST_OF_AN_ID = 8;

/** @type {WeakMap<Entry, { title: string, all: string }>} */
const folded = new WeakMap();

/** @param {string} text It loses its case, its accents and its subscripts, so CO₂ is co2. */
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** @param {string} text */
const spaced = (text) => ` ${text.replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;

/**
 * Those that have every word. One whose title is just that comes first, and then those that have the words whole.
 * @param {Entry[]} entries
 * @param {string} typed
 */
export function search(entries, typed) {
  const query = fold(typed).trim();
  if (!query) return entries;
  const [words, phrase] = [query.split(/\s+/), spaced(query)];
  /** @type {Entry[][]} */
  const ranks = [[], [], []];
  for (const entry of entries) {
    const texts = folded.get(entry) ?? {
      title: spaced(fold(entry.title)),
      all: fold(`${entry.title} ${entry.keywords ?? ""}`),
    };
    folded.set(entry, texts);
    const isById = query.length >= LEAST_OF_AN_ID && entry.id.startsWith(query);
    if (!isById && !words.every((word) => texts.all.includes(word))) continue;
    ranks[texts.title === phrase ? 0 : spaced(texts.all).includes(phrase) ? 1 : 2].push(entry);
  }
  return ranks.flat();
}
