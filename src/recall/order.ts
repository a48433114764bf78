import { KIND } from "../log/header.js";
import type { Ranked } from "./rank.js";
import type { Candidate } from "./scope.js";
import { byId } from "./shortlist.js";
import { latestFirstInTies } from "./ties.js";
import { DuplicateGroups } from "./trace.js";
import type { Weights } from "./weights.js";

/** Just enough to come first. */
const SUCCESSOR_LEAD = 1.01;

function bestFirst(ranked: Ranked[]): Ranked[] {
  return latestFirstInTies(
    ranked.sort((a, b) => b.score - a.score || byId(a.candidate, b.candidate)),
    ({ score }) => score,
    ({ candidate }) => candidate,
  );
}

function scale(ranked: Ranked, factor: "duplicate" | "supersession", by: number): void {
  ranked.factors[factor] = (ranked.factors[factor] ?? 1) * by;
  ranked.score *= by;
}

/** The best `limit`, after each near-duplicate of a better result has given way. */
export function diversified(ranked: Ranked[], limit: number, weights: Weights): Ranked[] {
  const groups = new DuplicateGroups();
  const sizes: number[] = [];
  const seen: Ranked[] = [];
  for (const entry of bestFirst(ranked)) {
    const group = groups.add(entry.candidate.trace);
    const earlier = sizes[group] ?? 0;
    sizes[group] = earlier + 1;
    if (earlier > 0) scale(entry, "duplicate", (1 - weights.duplicate) ** Math.min(earlier, 2));
    seen.push(entry);
    // Nothing further down can pass `limit` results that kept their scores.
    if (groups.count >= limit) break;
  }
  return bestFirst(seen).slice(0, limit);
}

/** Puts each decision above those that it superseded, bringing it in even if it shares no word with the query. */
export function withSuccessors(
  ranked: readonly Ranked[],
  successorsOf: (decision: Candidate) => Candidate[],
  weights: Weights,
): Ranked[] {
  const entries = new Map(ranked.map((entry) => [entry.candidate.ref, entry]));
  const superseded = new Set<Ranked>();
  // Nothing stops a peer from writing decisions that supersede each other.
  const path = new Set<number>();
  const raiseSuccessors = (older: Ranked): void => {
    path.add(older.candidate.ref);
    for (const candidate of successorsOf(older.candidate).filter(({ ref }) => !path.has(ref))) {
      superseded.add(older);
      const { score } = older;
      const newer = entries.get(candidate.ref) ?? {
        candidate,
        score,
        parts: { related: score },
        factors: {},
        coherence: 0,
      };
      entries.set(candidate.ref, newer);
      if (newer.score > score) continue;
      scale(newer, "supersession", (SUCCESSOR_LEAD * score) / newer.score);
      raiseSuccessors(newer);
    }
    path.delete(older.candidate.ref);
  };
  for (const entry of ranked) if (entry.candidate.kind === KIND.decision) raiseSuccessors(entry);
  for (const entry of superseded) scale(entry, "supersession", 1 - weights.superseded);
  return bestFirst([...entries.values()]);
}
