/**
 * A posting says that a record holds a term. It is the rowid of a row in the full-text table, and carries all that BM25
 * needs: the record's ref, its length and how often it holds the term. One scan of a term's rowids scores every match.
 */
export type Posting = number;

const COUNT_CODES = 16;
const LENGTH_CODES = 256;
const PER_RECORD = COUNT_CODES * LENGTH_CODES;

/** Exact up to `exact`, then `steps` codes for each doubling. */
function scale(codes: number, exact: number, steps: number): { values: number[]; codeOf(value: number): number } {
  return {
    values: Array.from({ length: codes }, (_, code) =>
      code <= exact ? code : Math.round(exact * 2 ** ((code - exact) / steps)),
    ),
    codeOf: (value) =>
      value <= exact ? value : Math.min(codes - 1, exact + Math.round(steps * Math.log2(value / exact))),
  };
}

const COUNTS = scale(COUNT_CODES, 6, 1);
const LENGTHS = scale(LENGTH_CODES, 64, 12);

export function postingOf(ref: number, length: number, count: number): Posting {
  return ref * PER_RECORD + LENGTHS.codeOf(length) * COUNT_CODES + COUNTS.codeOf(count);
}

export function refIn(posting: Posting): number {
  return Math.floor(posting / PER_RECORD);
}

export function lengthIn(posting: Posting): number {
  return LENGTHS.values[(posting & (PER_RECORD - 1)) >> 4] as number;
}

export function countIn(posting: Posting): number {
  return COUNTS.values[posting & (COUNT_CODES - 1)] as number;
}

/** The record's posting in an ascending list, if it has one. */
export function findPosting(postings: readonly Posting[], ref: number): Posting | undefined {
  const first = ref * PER_RECORD;
  let low = 0;
  let high = postings.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((postings[middle] as number) < first) low = middle + 1;
    else high = middle;
  }
  const found = postings[low];
  return found !== undefined && found < first + PER_RECORD ? found : undefined;
}
