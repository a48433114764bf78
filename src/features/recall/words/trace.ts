import { termsOf } from "./terms.js";

/**
 * What ranking needs to know of a text without reading it. Ranking looks at about a hundred records for each query,
 * and loading and splitting their texts would cost ten times as much.
 */
export interface Trace {
  /** Words in the whole text. */
  length: number;
  /** One character for each of the first words, in order: the word's hash. */
  marks: string;
  /** The marks of the words that stand in a question. Null if the text asks nothing. */
  asked: string | null;
}

export const TRACE_WORDS = 64;
const QUESTION_CHARS = 1000;

/** Marks lie above what JSON escapes and below the surrogates. */
const FIRST_MARK = 0x100;
export const MARK_LIMIT = 0xd800;

/** By FNV-1a. */
function codeOf(term: string): number {
  let hash = 0x811c9dc5;
  for (let place = 0; place < term.length; place++) hash = Math.imul(hash ^ term.charCodeAt(place), 0x01000193);
  return FIRST_MARK + ((hash >>> 1) % (MARK_LIMIT - FIRST_MARK));
}

export function markOf(term: string): string {
  return String.fromCharCode(codeOf(term));
}

function marksOf(words: readonly string[]): string {
  return String.fromCharCode(...words.slice(0, TRACE_WORDS).map(codeOf));
}

function questionsIn(text: string): string[] {
  const start = text.slice(0, QUESTION_CHARS);
  if (!/[?？]/.test(start)) return [];
  return start.split(/(?<=[.!?])\s+|(?<=[\n。！？])/).filter((sentence) => /[?？][!"”)\s]*$/.test(sentence));
}

export function traceOf(text: string, words: readonly string[]): Trace {
  const questions = questionsIn(text);
  const asked = questions.length > 0 ? marksOf(termsOf(questions.join(" ")).words) : null;
  return { length: words.length, marks: marksOf(words), asked };
}

/** Texts that share this much of their words say the same thing. */
const DUPLICATE_SHARE = 0.8;

/** True if few enough of the words of `marks` are missing from `other`. Different texts fail within a few words. */
function isMostlyIn(marks: string, other: string): boolean {
  let spare = marks.length - Math.ceil(DUPLICATE_SHARE * marks.length);
  for (let place = 0; place < marks.length && spare >= 0; place++) if (!other.includes(marks.charAt(place))) spare--;
  return spare >= 0;
}

/** Long texts often share their start, which is all that a trace holds, so their lengths must be close too. */
function isDuplicate(a: Trace, b: Trace): boolean {
  if (a.marks === "" || Math.abs(a.length - b.length) > (1 - DUPLICATE_SHARE) * TRACE_WORDS) return false;
  return isMostlyIn(a.marks, b.marks) && isMostlyIn(b.marks, a.marks);
}

/** Sorts texts into groups of near-duplicates. Each text is compared with the first of every group. */
export class DuplicateGroups {
  private readonly firsts: Trace[] = [];

  /** Returns the text's group. Groups are numbered from 0 in the order that they appear. */
  add(trace: Trace): number {
    const found = this.firsts.findIndex((first) => isDuplicate(trace, first));
    return found >= 0 ? found : this.firsts.push(trace) - 1;
  }

  get count(): number {
    return this.firsts.length;
  }
}
