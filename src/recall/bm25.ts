import { countIn, findPosting, lengthIn, type Posting, refIn } from "./posting.js";
import type { Totals } from "./term-lookup.js";

// The usual values, as in Lucene and FTS5.
const K1 = 1.2;
const B = 0.75;
/** As in BM25+, a word is worth this much in however long a text. Beside short memories a document would score nothing. */
const LEAST_WORTH = 0.35;

/** Records with a score each, in no order. */
export interface Scores {
  refs: Int32Array;
  values: Float64Array;
}

export interface MatchedTerm {
  term: string;
  /** The word in the query, if `term` is its correction. */
  typo?: string;
  /** How rare the term is, less any doubt that it was meant. */
  weight: number;
  postings: Posting[];
}

export function rarity(holders: number, { records }: Totals): number {
  return Math.log(1 + (Math.max(records - holders, 0) + 0.5) / (holders + 0.5));
}

export function meanLengthOf({ words, records }: Totals): number {
  return Math.max(1, words / Math.max(1, records));
}

/** More of the same counts for less and less: 1 for 1, and never above 2.2. */
export function saturated(count: number, relativeLength = 1): number {
  return (count * (K1 + 1)) / (count + K1 * (1 - B + B * relativeLength));
}

function scoreOf(posting: Posting, weight: number, meanLength: number): number {
  return weight * Math.max(LEAST_WORTH, saturated(countIn(posting), lengthIn(posting) / meanLength));
}

/** What each term adds to one record's score. */
export function termScores(terms: readonly MatchedTerm[], ref: number, meanLength: number): number[] {
  return terms.map(({ postings, weight }) => {
    const posting = findPosting(postings, ref);
    return posting === undefined ? 0 : scoreOf(posting, weight, meanLength);
  });
}

/** Indexed by ref, and all zeros between calls. */
let sums = new Float64Array(0);

/** The score of every record that holds a term. Sums run in the query's order, so every node rounds them alike. */
export function scoreAll(terms: readonly MatchedTerm[], meanLength: number): Scores {
  const lastRef = Math.max(0, ...terms.map(({ postings }) => refIn(postings.at(-1) ?? 0)));
  if (sums.length <= lastRef) sums = new Float64Array(Math.ceil(1.25 * lastRef) + 1);
  const refs: number[] = [];
  for (const { postings, weight } of terms) {
    for (const posting of postings) {
      const ref = refIn(posting);
      const sum = sums[ref] as number;
      if (sum === 0) refs.push(ref);
      sums[ref] = sum + scoreOf(posting, weight, meanLength);
    }
  }
  const values = new Float64Array(refs.length);
  refs.forEach((ref, place) => {
    values[place] = sums[ref] as number;
    sums[ref] = 0;
  });
  return { refs: new Int32Array(refs), values };
}
