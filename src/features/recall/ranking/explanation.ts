import type { MatchedTerm } from "../index/bm25.js";
import { findPosting } from "../index/posting.js";
import type { Ranked } from "./ranked.js";

export interface Explanation extends Pick<Ranked, "parts" | "factors" | "coherence"> {
  /** The query's terms that the record holds. One that stands in for a word reads "typed → term". */
  matched: string[];
}

export function rounded(value: number): number {
  return Number(value.toPrecision(6));
}

export function explanationOf(
  { candidate, parts, factors, coherence }: Ranked,
  terms: readonly MatchedTerm[],
): Explanation {
  const without = (values: Record<string, number>, neutral: number): Record<string, number> =>
    Object.fromEntries(
      Object.entries(values).flatMap(([name, value]) => (value === neutral ? [] : [[name, rounded(value)]])),
    );
  return {
    matched: terms
      .filter(({ postings }) => findPosting(postings, candidate.ref) !== undefined)
      .map(({ term, typed }) => (typed ? `${typed} → ${readable(term)}` : term)),
    parts: without(parts, 0),
    factors: without(factors, 1),
    coherence: rounded(coherence),
  };
}

/** A word that was found by its end is indexed backwards. */
function readable(term: string): string {
  return term.startsWith("#") ? [...term.slice(1)].reverse().join("") : term;
}
