import { latestFirst } from "../../../records/replacements.js";
import { DuplicateGroups } from "../words/trace.js";
import type { Scores } from "./bm25.js";
import type { Candidate, Scope } from "./scope.js";

/** How much further each look down the scores reaches than the one before. */
const WIDENING = 4;
/** Near-duplicates are passed over until this many times the wanted number of records have been read. */
const PATIENCE = 12;

/** The `count`-th highest of the values under `ceiling`, or the lowest if there are fewer. */
function threshold(values: Float64Array, count: number, ceiling: number): number | undefined {
  let kept: number[] = [];
  let floor = Number.NEGATIVE_INFINITY;
  const trim = (): void => {
    kept = Array.from(Float64Array.from(kept).sort().subarray(-count));
  };
  for (let place = 0; place < values.length; place++) {
    const value = values[place] as number;
    if (value >= ceiling || value <= floor || kept.push(value) < 2 * count) continue;
    trim();
    floor = kept[0] as number;
  }
  trim();
  return kept[0];
}

function only({ refs, values }: Scores, wanted: ReadonlySet<number>): Scores {
  const isWanted = (_: number, place: number): boolean => wanted.has(refs[place] as number);
  return { refs: refs.filter(isWanted), values: values.filter(isWanted) };
}

/**
 * The records in scope, best first, in ever larger batches. Of a run of equal scores, a batch ends with the `count`
 * latest and drops the rest. Nothing depends on refs, which differ between nodes.
 */
export function* bestInScope(all: Scores, scope: Scope, count: number): Generator<Map<number, number>> {
  let scores = all;
  let ceiling = Number.POSITIVE_INFINITY;
  for (let reach = count, look = 0; ; reach *= WIDENING, look++) {
    // When filters turn most records away, listing those that pass is quicker than asking about each.
    const listed = look === 2 ? scope.listed(scores.refs.length) : undefined;
    if (listed) scores = only(scores, listed);
    const floor = threshold(scores.values, reach, ceiling);
    if (floor === undefined) return;
    const above = new Map<number, number>();
    const tied: number[] = [];
    for (let place = 0; place < scores.refs.length; place++) {
      const value = scores.values[place] as number;
      if (value === floor) tied.push(scores.refs[place] as number);
      else if (value > floor && value < ceiling) above.set(scores.refs[place] as number, value);
    }
    const batch =
      look === 0 ? above : new Map(scope.keep([...above.keys()]).map((ref) => [ref, above.get(ref) as number]));
    for (const ref of tied.length > count ? scope.firstInTie(tied, count) : tied) batch.set(ref, floor);
    yield batch;
    ceiling = floor;
  }
}

/** Of equal matches the latest comes first, since it is likelier to hold still. */
export function inTie(a: Candidate, b: Candidate): number {
  return latestFirst(a, b) || a.kind - b.kind;
}

/** The best `count` records in scope, and if those are near-duplicates or replaced, the best different ones after them. */
export function shortlist(scores: Scores, scope: Scope, count: number): Candidate[] {
  const chosen: Candidate[] = [];
  const groups = new DuplicateGroups();
  let read = 0;
  for (const batch of bestInScope(scores, scope, count)) {
    const scoreOf = ({ ref }: Candidate): number => batch.get(ref) as number;
    for (const candidate of scope
      .candidates([...batch.keys()])
      .sort((a, b) => scoreOf(b) - scoreOf(a) || inTie(a, b))) {
      const known = groups.count;
      if ((!candidate.isNamed && groups.add(candidate.trace) === known) || chosen.length < count)
        chosen.push(candidate);
      if (++read >= count * PATIENCE || (chosen.length >= count && groups.count >= count / 2)) return chosen;
    }
  }
  return chosen;
}
