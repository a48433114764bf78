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
  /** The word in the query, if `term` stands in for it, as a correction or as the first of its relatives. */
  typed?: string;
  /** The word itself is a term too, and this is for the records that lack it. */
  isBeside?: boolean;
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

/** Scores are summed for this many refs at a time, so that the sums stay in the processor's cache at any size. */
const WINDOW = 4096;
/** Indexed by ref within the window, and all zeros between windows. */
const sums = new Float64Array(WINDOW);

/** The score of every record that holds a term. Sums run in the query's order, so every node rounds them alike. */
export function scoreAll(terms: readonly MatchedTerm[], meanLength: number): Scores {
  const lastRef = Math.max(0, ...terms.map(({ postings }) => refIn(postings.at(-1) ?? 0)));
  const most = Math.min(
    lastRef,
    terms.reduce((sum, { postings }) => sum + postings.length, 0),
  );
  const scores = { refs: new Int32Array(most), values: new Float64Array(most) };
  const places = terms.map(() => 0);
  let count = 0;

  const addUp = ({ postings, weight }: MatchedTerm, start: number, from: number): number => {
    let place = from;
    for (; place < postings.length; place++) {
      const posting = postings[place] as Posting;
      const offset = refIn(posting) - start;
      if (offset >= WINDOW) break;
      const sum = sums[offset] as number;
      if (sum === 0) scores.refs[count++] = start + offset;
      sums[offset] = sum + scoreOf(posting, weight, meanLength);
    }
    return place;
  };
  const moveOut = (start: number, first: number): void => {
    for (let place = first; place < count; place++) {
      const offset = (scores.refs[place] as number) - start;
      scores.values[place] = sums[offset] as number;
      sums[offset] = 0;
    }
  };
  for (let start = 0; start <= lastRef; start += WINDOW) {
    const first = count;
    for (const [index, term] of terms.entries()) places[index] = addUp(term, start, places[index] as number);
    moveOut(start, first);
  }
  return { refs: scores.refs.subarray(0, count), values: scores.values.subarray(0, count) };
}
