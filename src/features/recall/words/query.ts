import { LIMITS } from "../../../limits.js";
import { isIrregular, isStopWord } from "./english.js";
import { type QueryLanguage, typedWords } from "./language.js";
import { type Period, periodIn, type QueryTime } from "./period.js";
import { nameFormOf, spellingsIn, termsOf } from "./terms.js";
import { markOf } from "./trace.js";

/** What a query says. It is words, never syntax: no character or word in it is an operator. */
export interface Query {
  /** Distinct, in the order typed. A record need not hold them all. */
  terms: string[];
  /** Whether an answer should hold the term. It need not repeat a date, a question's frame or a second spelling. */
  isTopic(term: string): boolean;
  /** The stems in the order typed, with repeats. */
  words: string[];
  /** The words as typed, by their stems, for finding what else may be meant. */
  typed: Map<string, string>;
  /** For each piece of a number such as 12,500: the whole. */
  wholes: Map<string, string>;
  language: QueryLanguage;
  /** The first word that it denies, as in "not allowed". */
  denied: string | undefined;
  /** It asks what used to be true. */
  isAboutPast: boolean;
  /** What a text holds if it quotes the query, or the part of it in quotes. Empty for one plain word. */
  phrase: string;
  phraseMarks: string;
  period: Period | undefined;
  /** Like "what happened yesterday?", it names a period and no topic. */
  isOnlyPeriod: boolean;
  asks: "when" | "why" | undefined;
}

const NO_TOPIC = new Set(
  termsOf(
    "happen go new note learn remember memory say work change decide anything everything show tell since leave stop talk discuss",
  ).words,
);

/** Words that ask for a kind of answer. */
const FRAME = /\bhow (?:many|much|long|often|big|far|old)\b|\b(?:what|which) (?:time|day|kind|sort|type)\b/;

/** Lower case with single spaces, which is how a phrase is compared. */
export function flattened(text: string): string {
  return text.toLowerCase().replace(/\s+/g, " ");
}

/** "Will" in "what did Will say" is a name, though "will" is a stop word. */
function namesIn(text: string): string[] {
  const capitalised = text.match(/(?<=[a-z,] )[A-Z][a-z]+\b/g) ?? [];
  return capitalised.map((word) => word.toLowerCase()).filter(isStopWord);
}

/** "Go" is a name within a sentence, or by itself. */
function nameFormsIn(text: string): string[] {
  return (text.match(/(?<=[a-z,] )[A-Z][a-z]+\b|^\W*[A-Za-z]+\W*$/g) ?? [])
    .flatMap(typedWords)
    .filter(isIrregular)
    .map(nameFormOf);
}

/** The words that follow a "not", a "never" and their like. */
export function deniedIn(text: string): string[] {
  const denials = text.matchAll(/(?:\b(?:not|no|never|without|cannot)|n['’]t)\b(?=([^.,;!?\n]{1,60}))/gi);
  return [...denials].flatMap(([, rest = ""]) => termsOf(rest).words[0] ?? []);
}

const PAST_TENSE = /\b(?:was|were|did|had)\b|^\W*(?:who|what|which \w+) [a-z]{2,}ed\b/;
const PRESENT_TENSE = /\b(?:is|are|do|does|must|should|can|need|needs|now|currently|still)\b/;
/** These say so by themselves. "Before" and "old" do only in the past tense: compare "what runs before a deploy?". */
const ONLY_PAST =
  /(?<!\b(?:is|are|be|being|get|gets) (?:\w+ )?)\b(?:we|i|you|they|he|she|it|that|what|who|which) used to\b|\bused to be\b|\bdid\b.*\buse to\b|\b(?:previously|formerly|originally|initially|in the past|at first|start(?:ed)? out|back then)\b/;
const MAY_BE_PAST = /\b(?:before|prior to|until|old|earlier|previous|former|original|initial|first)\b/;

function isAboutPast(lower: string, namesPastTime: boolean): boolean {
  if (ONLY_PAST.test(lower)) return true;
  if (PRESENT_TENSE.test(lower)) return false;
  return (
    /\b(?:previous|former)\b|^(?:the |our )?(?:old|original)\b/.test(lower) ||
    ((namesPastTime || MAY_BE_PAST.test(lower)) && PAST_TENSE.test(lower))
  );
}

function typedByTerm(text: string): Map<string, string> {
  const typed = new Map<string, string>();
  for (const word of typedWords(text).slice(0, LIMITS.queryTerms)) {
    const { words } = termsOf(word);
    if (words.length === 1) typed.set(words[0] as string, word);
  }
  return typed;
}

function askedFor(lower: string): Query["asks"] {
  if (/^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date|time)\b/.test(lower)) return "when";
  return /\b(?:why|rationale|reason)\b/.test(lower) ? "why" : undefined;
}

export function parseQuery(text: string, time: QueryTime, language: QueryLanguage): Query {
  const { words, forms, fillers } = termsOf(text);
  const lower = flattened(text);
  const period = periodIn(text, time);
  const idle = new Set(termsOf(`${period?.phrase ?? ""} ${FRAME.exec(lower)?.[0] ?? ""}`).words);
  const wholes: Query["wholes"] = new Map(
    text
      .match(/\b\d{1,3}(?:,\d{3})+\b/g)
      ?.flatMap((number) => number.split(",").map((piece) => [piece, number.replaceAll(",", "")])),
  );
  const topics = words.map((word) => wholes.get(word) ?? word);
  const quoted = /["“`]([^"”`]{3,})["”`]/.exec(text)?.[1];
  const phrase = flattened(quoted ?? text)
    .trim()
    .replace(/\?$/, "");
  return {
    terms: [
      ...new Set([
        ...words,
        ...forms,
        ...spellingsIn(text),
        ...nameFormsIn(text),
        ...(words.length > 0 ? namesIn(text) : fillers),
      ]),
    ].slice(0, LIMITS.queryTerms),
    isTopic: (term) => (words.length === 0 || topics.includes(term)) && !idle.has(term),
    words,
    typed: typedByTerm(text),
    wholes,
    language,
    denied: deniedIn(text)[0],
    isAboutPast: isAboutPast(lower, period !== undefined && period.until <= time.nowMs),
    phrase: /[^a-z]/.test(phrase) ? phrase : "",
    phraseMarks: (quoted ? termsOf(quoted).words : words).map(markOf).join(""),
    period,
    isOnlyPeriod: !!period && termsOf(lower.replace(period.phrase, " ")).words.every((word) => NO_TOPIC.has(word)),
    asks: askedFor(lower),
  };
}
