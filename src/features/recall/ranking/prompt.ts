// Whether a record bears on a prompt. Nobody asked for it, so a false alarm costs more than a miss.
import { rarity } from "../index/bm25.js";
import { findPosting } from "../index/posting.js";
import { isEveryday } from "../words/everyday.js";
import { termsOf } from "../words/terms.js";
import type { Evidence } from "./rank.js";
import type { Ranked } from "./ranked.js";
import { PROMPT } from "./weights.js";

interface Sentence {
  words: string[];
  /** It asks about the project, and not about something on the screen. */
  isQuestion: boolean;
}

const QUESTION =
  /^\W*(?:what|which|who|where|when|why|how|is|are|does|did|do (?:we|i)|can (?:we|i)|should (?:we|i))\b/i;
const POINTS = /\b(?:this|that|these|those|it|here|you|your)\b/i;
const IDENTIFIER = /[A-Za-z]\d|\d{3}|[a-z][A-Z]|\w[_./]\w{2}|[A-Z]{8}/;

function sentencesOf(prompt: string): Sentence[] {
  return prompt.split(/(?<=[.?!;:])\s+|\n/).map((text) => ({
    words: [...new Set(termsOf(text).words)],
    isQuestion: QUESTION.test(text) && !POINTS.test(text),
  }));
}

/** False for "go on" or "rename this variable", which need no search. */
export function hasTopic(prompt: string): boolean {
  return sentencesOf(prompt).some(
    ({ words, isQuestion }) => (isQuestion && words.length > 1) || !words.every(isEveryday),
  );
}

export function bearingOn(
  prompt: string,
  { query, matches, totals, likenessOf }: Evidence,
): (entry: Ranked) => boolean {
  const sentences = sentencesOf(prompt);
  const identifiers = new Set(
    prompt
      .split(/\s+/)
      .filter((word) => IDENTIFIER.test(word))
      .map((word) => termsOf(word))
      .flatMap(({ words, forms }) => (words.length === 1 ? words : forms.slice(0, 1))),
  );
  const matchesOf = (term: string) => matches[query.terms.indexOf(term)] ?? [];
  const weightOf = (term: string): number =>
    (matchesOf(term)[0]?.weight ?? rarity(1, totals)) * (isEveryday(term) ? PROMPT.everyday : 1);
  const total = (terms: readonly string[]): number => terms.reduce((sum, term) => sum + weightOf(term), 0);
  const isRare = (term: string): boolean => (matchesOf(term)[0]?.postings.length ?? 0) <= PROMPT.fewHolders;

  const leastLikeness = sentences.every(({ isQuestion }) => isQuestion) ? PROMPT.likeQuestion : PROMPT.likeOrder;

  return ({ candidate: { ref, trace } }) => {
    if (likenessOf(ref) >= leastLikeness) return true;
    // A prompt is full of words that no memory has, and few of them are typos.
    const holds = (term: string, mayGuess = false): boolean =>
      matchesOf(term).some(
        (match) => (mayGuess || match.term === term) && findPosting(match.postings, ref) !== undefined,
      );
    if ([...identifiers].some((term) => holds(term) && isRare(term))) return true;
    return sentences.some(({ words, isQuestion }) => {
      const asked = words.filter((term) => query.isTopic(term));
      const held = asked.filter((term) => holds(term, isQuestion || query.language.isForeign));
      const telling = held.filter((term) => !isEveryday(term));
      const share = total(held) / total(asked);
      if (telling.length === 0) return isQuestion && held.length > 1 && held.length === asked.length;
      if (isQuestion) return share >= (held.length > 1 ? PROMPT.ofQuestion : PROMPT.byOneWord);
      if (telling.length === 1) return share >= PROMPT.ofOrder && held.length > 1 && telling.every(isRare);
      if (telling.filter(isRare).length >= PROMPT.rareWords) return true;
      // An order says much besides its topic, so there it also counts how much of the record it covers.
      return share >= PROMPT.ofSentence || telling.length / trace.length >= PROMPT.ofRecord;
    });
  };
}
