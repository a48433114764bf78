import type { Candidate } from "../index/scope.js";
import { inTie } from "../index/shortlist.js";

type Part = "text" | "pairs" | "neighbours" | "meaning" | "session" | "related" | "period";
type Factor =
  "exact" | "subject" | "period" | "answer" | "negation" | "substance" | "duplicate" | "supersession" | "later";

/** A score is the sum of its parts times each of its factors. */
export interface Ranked {
  candidate: Candidate;
  score: number;
  parts: Partial<Record<Part, number>>;
  factors: Partial<Record<Factor, number>>;
  /** How far its session counted as context, from 0 to 1. */
  coherence: number;
  /** The memories that say the same, and that this one stands for. */
  copies?: Candidate[];
  /** The later memory that seems to make this one outdated. */
  newer?: Candidate;
}

/** Just enough to come first. */
export const SUCCESSOR_LEAD = 1.01;

export function bestFirst(ranked: Ranked[]): Ranked[] {
  return ranked.sort((a, b) => b.score - a.score || inTie(a.candidate, b.candidate));
}

export function scale(ranked: Ranked, factor: Factor, by: number): void {
  ranked.factors[factor] = (ranked.factors[factor] ?? 1) * by;
  ranked.score *= by;
}

/** Puts an entry just above a score, unless it is there already. */
export function liftAbove(entry: Ranked, score: number, factor: Factor): void {
  if (entry.score <= score) scale(entry, factor, (SUCCESSOR_LEAD * score) / entry.score);
}

/** The entry of a candidate that the query did not find. */
export function broughtIn(candidate: Candidate, score: number): Ranked {
  return { candidate, score, parts: { related: score }, factors: {}, coherence: 0 };
}

/** The candidate's entry. If it has none, it enters with this score. */
export function bring(entries: Map<number, Ranked>, candidate: Candidate, score: number): Ranked {
  const entry = entries.get(candidate.ref) ?? broughtIn(candidate, score);
  entries.set(candidate.ref, entry);
  return entry;
}
