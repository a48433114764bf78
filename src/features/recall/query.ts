import { LIMITS } from "../../limits.js";
import { isStopWord, stemOf } from "./english.js";
import { type Period, periodIn, type QueryTime } from "./period.js";
import { termsOf } from "./terms.js";
import { markOf } from "./trace.js";

/** What a query says. It is words, never syntax: no character or word in it is an operator. */
export interface Query {
  /** Distinct, in the order typed. A record need not hold them all. */
  terms: string[];
  /** The stems in the order typed, with repeats. */
  words: string[];
  /** The words as typed, by their stems, for mending typos. */
  typed: Map<string, string>;
  /** What a text holds if it quotes the query, or the part of it in quotes. Empty for one plain word. */
  phrase: string;
  phraseMarks: string;
  period: Period | undefined;
  /** Like "what happened yesterday?", it names a period and no topic. */
  isOnlyPeriod: boolean;
  asks: "when" | "why" | undefined;
}

const NO_TOPIC = new Set(
  termsOf("happen go new note learn remember memory say work change decide anything everything show tell since").words,
);

/** Lower case with single spaces, which is how a phrase is compared. */
export function flattened(text: string): string {
  return text.toLowerCase().replace(/\s+/g, " ");
}

/** "Will" in "what did Will say" is a name, though "will" is a stop word. */
function namesIn(text: string): string[] {
  const capitalised = text.match(/(?<=[a-z,] )[A-Z][a-z]+\b/g) ?? [];
  return capitalised.map((word) => word.toLowerCase()).filter(isStopWord);
}

function askedFor(lower: string): Query["asks"] {
  if (/^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date|time)\b/.test(lower)) return "when";
  return /\b(?:why|rationale|reason)\b/.test(lower) ? "why" : undefined;
}

export function parseQuery(text: string, time: QueryTime): Query {
  const { words, forms, fillers } = termsOf(text);
  const lower = flattened(text);
  const period = periodIn(text, time);
  const quoted = /["“`]([^"”`]{3,})["”`]/.exec(text)?.[1];
  const phrase = flattened(quoted ?? text)
    .trim()
    .replace(/\?$/, "");
  return {
    terms: [...new Set([...words, ...forms, ...(words.length > 0 ? namesIn(text) : fillers)])].slice(
      0,
      LIMITS.queryTerms,
    ),
    words,
    typed: new Map(lower.match(/\b[a-z]+\b/g)?.map((word) => [stemOf(word), word])),
    phrase: /[^a-z]/.test(phrase) ? phrase : "",
    phraseMarks: (quoted ? termsOf(quoted).words : words).map(markOf).join(""),
    period,
    isOnlyPeriod: !!period && termsOf(lower.replace(period.phrase, " ")).words.every((word) => NO_TOPIC.has(word)),
    asks: askedFor(lower),
  };
}
