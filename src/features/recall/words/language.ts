import { normalized } from "../../../unicode.js";
import { isStopWord } from "./english.js";
import type { Language } from "./languages.js";
import { isAscii } from "./terms.js";

/** What can be told of a query's language. No ICU data is asked, so every node tells the same. */
export interface QueryLanguage {
  /** Its stop words show that it is not English. */
  isForeign: boolean;
  /** The query's stop words in that language, in lower case. */
  stopWords: ReadonlySet<string>;
  /** The word's stem in each language that it may be in. */
  stemsOf(word: string): string[];
}

export const ENGLISH: QueryLanguage = { isForeign: false, stopWords: new Set(), stemsOf: () => [] };

/** One word, such as "die" or "pour", may be an English one. */
const TELLING_STOP_WORDS = 2;

/** In lower case, with their accents. */
export function typedWords(text: string): string[] {
  const lower = text.toLowerCase();
  return (isAscii(text) ? lower.match(/\b[a-z]+\b/g) : normalized(lower, "NFC").match(/[\p{L}\p{M}]+/gu)) ?? [];
}

const stopSets = new Map<Language, Set<string>>();

function stopWordsIn(words: readonly string[], language: Language): string[] {
  const all = stopSets.get(language) ?? new Set(language.stopWords);
  stopSets.set(language, all);
  return words.filter((word) => all.has(word));
}

/** The other languages are loaded only for a query that is not plainly English. */
export async function languageOf(text: string): Promise<QueryLanguage> {
  const words = [...new Set(typedWords(text))];
  const english = words.filter(isStopWord).length;
  if (isAscii(text) && english >= Math.max(TELLING_STOP_WORDS, words.length / 3)) return ENGLISH;
  const { LANGUAGES } = await import("./languages.js");
  const [best] = LANGUAGES.filter(({ script }) => words.length > 1 && (script?.test(text) ?? true))
    .map((language) => ({ language, stops: stopWordsIn(words, language) }))
    .sort((a, b) => b.stops.length - a.stops.length);
  const isTold = best && best.stops.length > english && (best.stops.length >= TELLING_STOP_WORDS || !isAscii(text));
  const told = isTold ? best : undefined;
  const latin = told && !told.language.script ? [told.language] : LANGUAGES.filter(({ script }) => !script);
  return {
    isForeign: told !== undefined,
    stopWords: new Set(told?.stops),
    stemsOf(word) {
      const own = LANGUAGES.filter(({ script }) => script?.test(word));
      return (own.length > 0 ? own : latin).map(({ stem }) => stem(word));
    },
  };
}
