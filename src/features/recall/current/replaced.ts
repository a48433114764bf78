import type { Replacements } from "../../../records/replacements.js";
import { MEMORY } from "../../memory/kinds.js";
import type { Scope } from "../index/scope.js";
import { bring, type Ranked, SUCCESSOR_LEAD, scale } from "../ranking/ranked.js";

/** What becomes of a replaced memory: it leaves, it follows its replacement, or it leads, as the answer about the past. */
export type Replaced = "leaves" | "follows" | "leads";

/** A hit on a replaced memory brings what is current in its place, even if that shares no word with the query. */
export function withReplacements(
  ranked: Ranked[],
  replacements: Replacements,
  scope: Scope,
  replaced: Replaced,
): Ranked[] {
  const named = ranked.filter(({ candidate }) => candidate.isNamed && candidate.kind === MEMORY);
  if (named.length === 0) return ranked;
  const entries = new Map(ranked.map((entry) => [entry.candidate.ref, entry]));
  for (const { candidate, score } of named) {
    const current = replacements.currentOf(candidate.ref);
    if (current.length === 0) continue;
    if (replaced === "leaves") entries.delete(candidate.ref);
    const least = replaced === "leads" ? score / SUCCESSOR_LEAD : score * SUCCESSOR_LEAD;
    for (const replacement of scope.candidates(current.map(({ ref }) => ref))) {
      const entry = bring(entries, replacement, least);
      if (entry.score < least) scale(entry, "supersession", least / entry.score);
    }
  }
  return [...entries.values()];
}
