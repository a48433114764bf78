import { scoreAll } from "./index/bm25.js";
import type { RecallParts } from "./parts.js";
import { type RecallRequest, searchFor } from "./recall.js";
import type { Found } from "./search.js";

export interface Matches {
  /** What a recall would answer. */
  best: Found[];
  /** The refs of every record that holds one of the query's words, by those words alone, best first. */
  holders: number[];
}

/** For paging and counting, where a recall stops at its limit. Call it inside one `store.read`. */
export function allMatches(parts: RecallParts, request: RecallRequest): Matches {
  if (request.logs.length === 0) return { best: [], holders: [] };
  const { search, asked } = searchFor(parts, request);
  const evidence = search.gather(asked);
  const { refs, values } = scoreAll(evidence.terms, evidence.meanLength);
  const scores = new Map(Array.from(refs, (ref, place) => [ref, values[place] as number]));
  const holders = asked.scope
    .keep(Array.from(refs.toSorted()))
    .sort((a, b) => (scores.get(b) as number) - (scores.get(a) as number) || b - a);
  return { best: search.find(asked, evidence).found, holders };
}
