import type { MatchedTerm } from "../index/bm25.js";

/** A shorter text is its own passage. */
const LONG_CHARS = 1000;
const PASSAGE_CHARS = 400;
/** A passage starts at the line or sentence of its first match, unless that is further back than this. */
const LEAD_CHARS = 120;
const MATCHES_PER_TERM = 20;

/** Stemming a megabyte again would take too long. A stem less a last letter that it may have changed starts its words. */
function placesOf(term: string, lower: string): number[] {
  const start = term.length > 4 ? term.replace(/[ie]$/, "") : term;
  const places: number[] = [];
  for (let at = lower.indexOf(start); at >= 0 && places.length < MATCHES_PER_TERM; at = lower.indexOf(start, at + 1)) {
    if (!/[a-z]/.test(lower.charAt(at - 1))) places.push(at);
  }
  return places;
}

/** The stretch of a long text that holds the most of the query's words, by their weight. */
export function passageOf(text: string, terms: readonly MatchedTerm[]): string | undefined {
  if (text.length <= LONG_CHARS) return undefined;
  // Only ASCII is folded, since other letters may change the text's length.
  const lower = text.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());
  const found = terms.map(({ term, weight }) => ({ weight, places: placesOf(term, lower) }));
  let best: { from: number; worth: number } | undefined;
  for (const from of found
    .toSorted((a, b) => b.weight - a.weight)
    .flatMap(({ places }) => places)
    .slice(0, 10 * MATCHES_PER_TERM)) {
    const isInside = (place: number): boolean => place >= from && place < from + PASSAGE_CHARS - LEAD_CHARS;
    const worth = found.reduce((sum, { weight, places }) => sum + (places.some(isInside) ? weight : 0), 0);
    if (worth > (best?.worth ?? 0)) best = { from, worth };
  }
  if (!best) return undefined;
  const lead = text.slice(Math.max(0, best.from - LEAD_CHARS), best.from);
  const start = best.from - lead.length + (/^.*(?:\n|\. )/s.exec(lead)?.[0].length ?? 0);
  return text
    .slice(start, start + PASSAGE_CHARS)
    .replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "")
    .trim();
}
