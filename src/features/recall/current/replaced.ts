import { latestFirst, type Replacements } from "../../../records/replacements.js";
import { MEMORY } from "../../memory/kinds.js";
import type { Scope } from "../index/scope.js";
import { bestFirst, bring, type Ranked, SUCCESSOR_LEAD, scale } from "../ranking/ranked.js";
import type { Query } from "../words/query.js";

/** For the past, so many of the best hits bring what they replaced. */
const LOOKED_BACK_FROM = 3;

/** The results of one query, as replacements move them. */
class Results {
  readonly entries: Map<number, Ranked>;

  constructor(
    ranked: readonly Ranked[],
    private readonly scope: Scope,
  ) {
    this.entries = new Map(ranked.map((entry) => [entry.candidate.ref, entry]));
  }

  /** Each replaced memory brings what is current in its place, at its own score times `by`. Returns those memories. */
  bringCurrent(replacements: Replacements, by: number): number[] {
    const named = [...this.entries.values()].filter(({ candidate }) => candidate.isNamed && candidate.kind === MEMORY);
    return named.flatMap(({ candidate: { ref }, score }) => {
      const current = replacements.currentOf(ref);
      this.raise(
        current.map((statement) => statement.ref),
        score * by,
      );
      return current.length > 0 ? ref : [];
    });
  }

  /** Those of the records that are in scope get at least this score. */
  raise(refs: readonly number[], least: number): void {
    for (const candidate of this.scope.candidates(refs).sort(latestFirst)) {
      const entry = bring(this.entries, candidate, least);
      if (entry.score < least) scale(entry, "supersession", least / entry.score);
    }
  }
}

/**
 * A hit on a replaced memory brings its replacement, even if that shares no word with the query, and leaves. With
 * `keepsPast` it stays below. For a question about the past, what held then leads. `ranked` is best
 * first, and so is the result.
 */
export function withReplacements(
  ranked: Ranked[],
  replacements: Replacements,
  scope: Scope,
  { isAboutPast, period }: Query,
  keepsPast: boolean,
): Ranked[] {
  if (!isAboutPast && !keepsPast && !ranked.some(({ candidate }) => candidate.isNamed)) return ranked;
  const results = new Results(ranked, scope);
  const best = isAboutPast || keepsPast ? ranked.slice(0, LOOKED_BACK_FROM) : [];
  for (const { candidate, score } of best.filter((entry) => entry.candidate.kind === MEMORY)) {
    const isTooLate = isAboutPast && (period ? candidate.at >= period.until : !replacements.isReplaced(candidate));
    results.raise(replacements.namedBy(candidate.ref), isTooLate ? score * SUCCESSOR_LEAD : score / SUCCESSOR_LEAD);
  }
  if (isAboutPast) {
    if (period) results.bringCurrent(replacements.until(period.until), SUCCESSOR_LEAD);
    results.bringCurrent(replacements, 1 / SUCCESSOR_LEAD);
  } else {
    const replaced = results.bringCurrent(replacements, SUCCESSOR_LEAD);
    for (const ref of keepsPast ? [] : replaced) results.entries.delete(ref);
  }
  return bestFirst([...results.entries.values()]);
}
