import { stemOf } from "./english.js";

export interface Vocabulary {
  holdsAny(terms: readonly string[]): boolean;
  termsFrom(start: string): string[];
}

const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
/** A short word is one slip away from many real ones. */
const SHORTEST = 5;
const SHORTEST_FOR_WRONG_LETTER = 6;
const LONGEST = 30;
/** Terms that start with the same letters lie together in the index, and one scan reads them all. */
const SCANNED_START = 2;

/** The words that one slip at `place` would turn into this one: a letter added, dropped, wrong, or swapped. */
function mendedAt(word: string, place: number): string[] {
  const [head, letter, tail] = [word.slice(0, place), word.charAt(place), word.slice(place + 1)];
  return [
    head + tail,
    head + tail.charAt(0) + letter + tail.slice(1),
    ...LETTERS.map((other) => head + other + letter + tail),
    ...(word.length >= SHORTEST_FOR_WRONG_LETTER ? LETTERS.map((other) => head + other + tail) : []),
  ];
}

function stemsAt(word: string, from: number, to: number): string[] {
  const stems = new Set<string>();
  for (let place = from; place < to; place++) for (const mended of mendedAt(word, place)) stems.add(stemOf(mended));
  return [...stems];
}

function heldAmong(terms: readonly string[], vocabulary: Vocabulary): string[] {
  if (!vocabulary.holdsAny(terms)) return [];
  if (terms.length === 1) return [...terms];
  const half = terms.length >> 1;
  return [...heldAmong(terms.slice(0, half), vocabulary), ...heldAmong(terms.slice(half), vocabulary)];
}

export function mayBeTypo(word: string): boolean {
  return word.length >= SHORTEST && word.length <= LONGEST;
}

/** The indexed terms that `word` is one slip away from, in alphabetical order. */
export function correctionsOf(word: string, vocabulary: Vocabulary): string[] {
  const nearby = new Set(vocabulary.termsFrom(word.slice(0, SCANNED_START)));
  const found = stemsAt(word, SCANNED_START, word.length + 1).filter((stem) => nearby.has(stem));
  return (found.length > 0 ? found : heldAmong(stemsAt(word, 0, SCANNED_START), vocabulary)).sort();
}
