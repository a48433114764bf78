import { LIMITS } from "../../limits.js";
import type { Filters } from "../../records/filters.js";
import { Replacements } from "../../records/replacements.js";
import { Likeness } from "./embeddings/likeness.js";
import type { QueryVector } from "./embeddings/meaning.js";
import { Scope } from "./index/scope.js";
import { TermLookup } from "./index/term-lookup.js";
import type { RecallParts } from "./parts.js";
import { type Answer, hitsFor, Search, type SearchRequest } from "./search.js";
import { termsOf } from "./words/terms.js";

export interface RecallRequest extends Omit<SearchRequest, "scope" | "meaning"> {
  logs: readonly number[];
  filters: Filters;
  /** With it the ranking is hybrid. */
  meaning?: QueryVector | undefined;
}

export function holdsEveryWord({ store }: RecallParts, logs: readonly number[], text: string): boolean {
  if (logs.length === 0) return false;
  return store.read(() => {
    const index = new TermLookup(store, logs);
    return termsOf(text)
      .words.slice(0, LIMITS.queryTerms)
      .every((word) => index.holdsAny([word]));
  });
}

/** A search in the request's workspaces, and what to ask of it. */
export function searchFor(
  { store, records, embeddings }: RecallParts,
  request: RecallRequest,
): { search: Search; asked: SearchRequest } {
  const { logs, filters, meaning: vector, limit, nowMs } = request;
  const scope = new Scope(store, logs, filters, nowMs);
  const meaning = vector && {
    nearest: embeddings.nearest.find(vector.space.id, vector.vector, scope, hitsFor(limit)),
    likeness: new Likeness(embeddings.nearest, vector.space),
  };
  const index = new TermLookup(store, scope.partitions);
  const search = new Search(records, index, new Replacements(store, nowMs, filters.until));
  return { search, asked: { ...request, scope, meaning } };
}

/** The best records for a query, best first. Call it inside one `store.read`. */
export function recallRecords(parts: RecallParts, request: RecallRequest): Answer {
  if (request.logs.length === 0) return { found: [], fit: 0 };
  const { search, asked } = searchFor(parts, request);
  return search.find(asked);
}
