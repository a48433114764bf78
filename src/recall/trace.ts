import { termsOf } from "./terms.js";

/**
 * What ranking needs to know of a text without reading it: hashes of its first words, in order. Ranking looks at a
 * hundred or more records for each query, and loading and splitting their texts would cost ten times as much.
 */
export interface Trace {
  /** Words in the whole text. */
  length: number;
  hashes: number[];
  /** Hashes of the words that stand in a question. */
  asked: number[];
  asks: boolean;
}

const TRACE_WORDS = 64;
const QUESTION_CHARS = 1000;
export const HASH_RANGE = 0x8000;
/** In each stored 16-bit number, the bit above the hash or the length marks a question. */
const QUESTION = HASH_RANGE;

/** FNV-1a, folded to 15 bits. */
export function hashOf(term: string): number {
  let hash = 0x811c9dc5;
  for (let place = 0; place < term.length; place++) hash = Math.imul(hash ^ term.charCodeAt(place), 0x01000193);
  return (hash ^ (hash >>> 15)) & (HASH_RANGE - 1);
}

function questionsIn(text: string): string[] {
  const start = text.slice(0, QUESTION_CHARS);
  if (!/[?？]/.test(start)) return [];
  return start.split(/(?<=[.!?])\s+|(?<=[\n。！？])/).filter((sentence) => /[?？][!"”)\s]*$/.test(sentence));
}

export function encodeTrace(text: string, words: readonly string[]): Buffer {
  const questions = questionsIn(text);
  const asked = questions.length > 0 ? termsOf(questions.join(" ")).words : [];
  const kept = words.slice(0, TRACE_WORDS);
  const bytes = Buffer.allocUnsafe(2 + 2 * kept.length);
  bytes.writeUInt16LE(Math.min(words.length, QUESTION - 1) | (questions.length > 0 ? QUESTION : 0));
  kept.forEach((word, place) => {
    bytes.writeUInt16LE(hashOf(word) | (asked.includes(word) ? QUESTION : 0), 2 + 2 * place);
  });
  return bytes;
}

export function decodeTrace(bytes: Buffer): Trace {
  const head = bytes.readUInt16LE(0);
  const trace: Trace = { length: head % QUESTION, hashes: [], asked: [], asks: head >= QUESTION };
  for (let offset = 2; offset < bytes.length; offset += 2) {
    const value = bytes.readUInt16LE(offset);
    trace.hashes.push(value % QUESTION);
    if (value >= QUESTION) trace.asked.push(value % QUESTION);
  }
  return trace;
}

/** Texts that share this much of their words say the same thing. */
const DUPLICATE_SHARE = 0.8;

/** Sorts texts into groups of near-duplicates. Each text is compared with the first of every group. */
export class DuplicateGroups {
  private readonly sizes: number[] = [];
  private readonly groupsWith = new Map<number, number[]>();

  /** Returns the text's group. Groups are numbered from 0 in the order that they appear. */
  add(trace: Trace): number {
    const hashes = new Set(trace.hashes);
    const shared = this.sizes.map(() => 0);
    for (const hash of hashes)
      for (const group of this.groupsWith.get(hash) ?? []) shared[group] = (shared[group] ?? 0) + 1;
    const found = shared.findIndex(
      (count, group) => count > 0 && count >= DUPLICATE_SHARE * Math.max(hashes.size, this.sizes[group] ?? 0),
    );
    if (found >= 0) return found;
    const group = this.sizes.push(hashes.size) - 1;
    for (const hash of hashes) this.groupsWith.get(hash)?.push(group) ?? this.groupsWith.set(hash, [group]);
    return group;
  }

  get count(): number {
    return this.sizes.length;
  }
}
