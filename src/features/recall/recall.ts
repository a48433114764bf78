import type { Uses } from "../../call/parts.js";
import type { Filters } from "../../records/filters.js";
import type { Embeddings } from "./embeddings/embeddings.js";
import type { QueryVector } from "./embeddings/meaning.js";
import type { Neighbour } from "./embeddings/nearest.js";
import { Scope } from "./scope.js";
import { type Found, hitsFor, Search } from "./search.js";
import { TermLookup } from "./term-lookup.js";
import type { Weights } from "./weights.js";

export type RecallParts = Uses<"records" | "store"> & { embeddings: Embeddings };

export interface RecallRequest {
  text: string;
  logs: readonly number[];
  filters: Filters;
  limit: number;
  nowMs: number;
  /** With it the ranking is hybrid. */
  meaning?: QueryVector | undefined;
  /** Rank by `meaning` alone. */
  isSemantic?: boolean;
  weights?: Weights;
}

/** Each model has its own range of cosines, so closeness runs from the last of the nearest (0) to the first (1). */
function closenessOf(nearest: readonly Neighbour[]): Map<number, number> {
  const first = nearest[0]?.cosine ?? 0;
  const last = nearest.length > 1 ? (nearest.at(-1)?.cosine ?? 0) : 0;
  const above = nearest.filter(({ cosine }) => cosine > Math.max(last, 0));
  return new Map(above.map(({ ref, cosine }) => [ref, (cosine - last) / (first - last)]));
}

/** The best records for a query, best first. Call it inside one `store.read`. */
export function recallRecords({ store, records, embeddings }: RecallParts, request: RecallRequest): Found[] {
  const { logs, meaning, limit } = request;
  if (logs.length === 0) return [];
  const scope = new Scope(store, logs, request.filters, request.nowMs);
  const nearest = meaning ? embeddings.nearest.find(meaning.space, meaning.vector, scope, hitsFor(limit)) : [];
  const search = new Search(records, new TermLookup(store, logs));
  if (!meaning || !request.isSemantic) return search.find({ ...request, scope, closeness: closenessOf(nearest) });
  return search.byMeaning(scope, nearest, limit);
}
