import type { Filters } from "../../records/filters.js";
import type { RecordState } from "../../records/model.js";
import type { Records } from "../../records/records.js";
import type { Store } from "../../store/store.js";
import { rarity } from "./bm25.js";
import { refIn } from "./posting.js";
import { Scope } from "./scope.js";
import { byId } from "./shortlist.js";
import { TermLookup } from "./term-lookup.js";
import { termsOf } from "./terms.js";
import { traceOf } from "./trace.js";

// It runs beside a write, so its cost must not grow with the workspace: it reads the newest postings of a few words.
const WORDS = 8;
const POSTINGS = 64;
const COMPARED = 10;
/** Two texts that share less of their words than this are about different things. */
const SIMILAR_SHARE = 0.45;

export interface SimilarRequest {
  log: number;
  text: string;
  filters: Filters;
  /** The id of the record that holds `text`, if it is stored already. */
  except?: string | undefined;
  limit: number;
  nowMs: number;
}

/** Records that say much the same as a text, most alike first. It is a hint: it may miss some, and nodes may differ. */
export function similarRecords(
  { store, records }: { store: Store; records: Records },
  { log, text, filters, except, limit, nowMs }: SimilarRequest,
): RecordState[] {
  const { words } = termsOf(text);
  const lookup = new TermLookup(store, [log]);
  const totals = lookup.totals();
  const votes = new Map<number, number>();
  // Long words are the rare ones.
  for (const word of [...new Set(words)].sort((a, b) => b.length - a.length).slice(0, WORDS)) {
    const postings = lookup.newestPostings(word, POSTINGS);
    const weight = postings.length < POSTINGS ? 1 + rarity(postings.length, totals) : 1;
    for (const ref of postings.map(refIn)) votes.set(ref, (votes.get(ref) ?? 0) + weight);
  }
  const scope = new Scope(store, [log], filters, nowMs);
  const ranked = [...votes].sort((a, b) => b[1] - a[1]).map(([ref]) => ref);
  const own = new Set(traceOf(text, words).marks);
  // As a rule the first are all in scope.
  const first = ranked.slice(0, COMPARED);
  let compared = scope.candidates(first);
  if (compared.length < first.length)
    compared = scope.candidates(scope.keep(ranked.slice(0, POSTINGS)).slice(0, COMPARED));
  return compared
    .map((candidate) => {
      const other = new Set(candidate.trace.marks);
      return { candidate, share: (2 * [...other].filter((mark) => own.has(mark)).length) / (own.size + other.size) };
    })
    .filter(({ candidate, share }) => share >= SIMILAR_SHARE && candidate.id !== except)
    .sort((a, b) => b.share - a.share || byId(a.candidate, b.candidate))
    .slice(0, limit)
    .flatMap(({ candidate }) => records.load(candidate.ref) ?? []);
}
