import { rarity } from "../index/bm25.js";
import { findPosting } from "../index/posting.js";
import type { Evidence } from "./rank.js";
import type { Ranked } from "./ranked.js";
import { FIT } from "./weights.js";

export const MATCHES = ["strong", "weak", "none"] as const;
export type Match = (typeof MATCHES)[number];

/** The first result may have taken the place of the hit that led to it. */
const JUDGED = 3;

/** How much of the query a record holds, from 0 to 1. Rare words weigh more, and one that no record holds as the rarest. */
function coverageOf(ref: number, { query, matches, totals }: Evidence, isUnweighted: boolean): number {
  const asked = matches.filter((_, place) => query.isTopic(query.terms[place] as string));
  let [held, all] = [0, 0];
  for (const some of asked) {
    const weight = isUnweighted ? 1 : (some[0]?.weight ?? rarity(1, totals));
    all += weight;
    if (some.some(({ postings }) => findPosting(postings, ref) !== undefined)) held += weight;
  }
  return all === 0 ? 1 : held / all;
}

/** Scores only compare results with each other. This says how well the best of them fits, from 0 to 1. `closest` is the best vector's likeness. */
export function fitOf(
  best: readonly Ranked[],
  evidence: Evidence,
  closest: number | undefined,
  isUnweighted = false,
): number {
  if (best.length === 0) return 0;
  if (evidence.query.isOnlyPeriod) return best[0]?.parts.period ? 1 : FIT.weak;
  const coverage = Math.max(
    ...best.slice(0, JUDGED).map(({ candidate }) => coverageOf(candidate.ref, evidence, isUnweighted)),
  );
  return closest === undefined || coverage === 1 ? coverage : (coverage + closest) / 2;
}

export function matchOf(fit: number): Match {
  return fit >= FIT.strong ? "strong" : fit >= FIT.weak ? "weak" : "none";
}

/** What a reader is told before the results. One who is handed the ten least bad results takes them for answers. */
export const MATCH_WARNINGS: Record<Match, string | undefined> = {
  strong: undefined,
  weak: "Nothing matches well. These are the nearest, and may not answer the question.",
  none: "Nothing matches. These only share a little with the question.",
};
