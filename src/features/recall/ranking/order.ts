import { DECISION } from "../../decisions/kinds.js";
import type { Candidate } from "../index/scope.js";
import { DuplicateGroups } from "../words/trace.js";
import { bestFirst, bring, liftAbove, type Ranked, scale } from "./ranked.js";
import type { Weights } from "./weights.js";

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

interface Succession {
  decision: Candidate;
  successors: Candidate[];
}

/** The decisions that `starts` lead to, each with its successors and before them. A cycle is cut where it closes. */
function lineage(starts: readonly Candidate[], successorsOf: (decision: Candidate) => Candidate[]): Succession[] {
  const visited = new Set<number>();
  const finished = new Map<number, Succession>();
  // A chain may be longer than the call stack is deep.
  const stack: { decision: Candidate; successors?: Candidate[] }[] = starts
    .toReversed()
    .map((decision) => ({ decision }));
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { decision, successors } = top;
    if (successors) {
      finished.set(decision.ref, { decision, successors: successors.filter(({ ref }) => finished.has(ref)) });
    } else if (!visited.has(decision.ref)) {
      visited.add(decision.ref);
      const next = successorsOf(decision);
      stack.push({ decision, successors: next });
      for (const successor of next.toReversed()) stack.push({ decision: successor });
    }
  }
  return [...finished.values()].reverse();
}

/** Puts each decision above those that it superseded, bringing it in even if it shares no word with the query. */
export function withSuccessors(
  ranked: readonly Ranked[],
  successorsOf: (decision: Candidate) => Candidate[],
  weights: Weights,
): Ranked[] {
  const entries = new Map(ranked.map((entry) => [entry.candidate.ref, entry]));
  const decisions = ranked.map(({ candidate }) => candidate).filter(({ kind }) => kind === DECISION);
  // Nothing stops a peer from writing decisions that supersede each other.
  for (const { decision, successors } of lineage(decisions, successorsOf)) {
    const older = entries.get(decision.ref) as Ranked;
    const { score } = older;
    for (const candidate of successors) {
      liftAbove(bring(entries, candidate, score), score, "supersession");
    }
    if (successors.length > 0) scale(older, "supersession", 1 - weights.superseded);
  }
  return bestFirst([...entries.values()]);
}
