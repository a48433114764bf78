import type { Filters } from "../../../records/filters.js";
import type { RecordState } from "../../../records/model.js";
import { listingOf } from "../../../records/record.js";
import { Replacements } from "../../../records/replacements.js";
import { Likeness } from "../embeddings/likeness.js";
import type { QueryVector } from "../embeddings/meaning.js";
import { rarity } from "../index/bm25.js";
import { refIn } from "../index/posting.js";
import { type Candidate, Scope } from "../index/scope.js";
import { inTie } from "../index/shortlist.js";
import { TermLookup } from "../index/term-lookup.js";
import type { RecallParts } from "../parts.js";
import { LEAST_SIMILAR } from "../ranking/weights.js";
import { markOf } from "../words/trace.js";
import { type Pair, resemblance } from "./follows.js";
import { type Note, noteOf } from "./note.js";

// It runs beside a write, so its cost must not grow with the workspace: it reads the newest postings of a few words.
const WORDS = 8;
const POSTINGS = 64;
/** How many are taken by their words, and as many by their vectors. */
const NOMINEES = 10;
/** Of those, so many are read. */
const READ = 6;

export interface SimilarRequest {
  record: RecordState;
  filters: Filters;
  /** The record's vector. Without it, words alone count. */
  meaning?: QueryVector | undefined;
  nowMs: number;
}

export interface Similar extends Pair {
  record: RecordState;
  candidate: Candidate;
  resemblance: number;
}

/** The refs that share the most, and the rarest, of the note's words. */
function byWords(lookup: TermLookup, { terms, leaves }: Note): number[] {
  const totals = lookup.totals();
  const votes = new Map<number, number>();
  // Long words are the rare ones.
  const words = new Set([...leaves.flat(), ...[...terms].sort((a, b) => b.length - a.length)]);
  for (const word of [...words].slice(0, WORDS)) {
    const postings = lookup.newestPostings(word, POSTINGS);
    const weight = postings.length < POSTINGS ? 1 + rarity(postings.length, totals) : 1;
    for (const ref of postings.map(refIn)) votes.set(ref, (votes.get(ref) ?? 0) + weight);
  }
  return [...votes].sort((a, b) => b[1] - a[1]).map(([ref]) => ref);
}

/**
 * The current memories that a memory may repeat or make outdated, likeliest first. It is a hint: it may miss some, and
 * nodes may differ. Call it inside one `store.read`.
 */
export function similarRecords(
  { store, records, embeddings }: RecallParts,
  { record, filters, meaning, nowMs }: SimilarRequest,
): Similar[] {
  const listing = listingOf(record);
  if (!listing) return [];
  const later = noteOf(listing.text, listing.subject);
  const scope = new Scope(store, [record.log], { ...filters, kind: "memory", current: true }, nowMs);
  const ranked = byWords(new TermLookup(store, scope.partitions), later).filter((ref) => ref !== record.ref);
  // As a rule the first are all in scope.
  let nominees = scope.candidates(ranked.slice(0, NOMINEES));
  if (nominees.length < Math.min(NOMINEES, ranked.length))
    nominees = scope.candidates(scope.keep(ranked.slice(0, POSTINGS)).slice(0, NOMINEES));

  const likenesses = new Map<number, number>();
  if (meaning) {
    const vectors = new Likeness(embeddings.nearest, meaning.space);
    const nearest = embeddings.nearest
      .find(meaning.space.id, meaning.vector, scope, NOMINEES)
      .filter(({ ref }) => ref !== record.ref);
    for (const { ref, cosine } of nearest) likenesses.set(ref, vectors.of(cosine));
    const others = nearest.slice(0, NOMINEES).filter(({ ref }) => !nominees.some((nominee) => nominee.ref === ref));
    nominees.push(...scope.candidates(others.map(({ ref }) => ref)));
  }

  const own = [...later.terms].map(markOf);
  const left = later.leaves.map((name) => name.map(markOf).join(""));
  const promiseOf = ({ ref, trace: { marks } }: Candidate): number => {
    const wording = own.filter((mark) => marks.includes(mark)).length / Math.sqrt(own.length * marks.length || 1);
    return Math.max(wording, likenesses.get(ref) ?? 0) + Number(left.some((name) => marks.includes(name)));
  };
  const replacements = new Replacements(store, nowMs);
  return nominees
    .map((candidate) => ({ candidate, promise: promiseOf(candidate) }))
    .filter(({ candidate, promise }) => promise >= LEAST_SIMILAR && !replacements.isReplaced(candidate))
    .sort((a, b) => b.promise - a.promise || inTie(a.candidate, b.candidate))
    .slice(0, READ)
    .map(({ candidate }): Similar => {
      const other = records.load(candidate.ref) as RecordState;
      const pair = {
        earlier: noteOf(listingOf(other)?.text ?? "", candidate.subject),
        later,
        likeness: likenesses.get(candidate.ref),
      };
      return { ...pair, record: other, candidate, resemblance: resemblance(pair) };
    })
    .sort((a, b) => b.resemblance - a.resemblance);
}
