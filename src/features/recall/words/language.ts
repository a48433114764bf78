import { normalized } from "../../../unicode.js";
import { isStopWord } from "./english.js";
import type { Language } from "./stop-words.js";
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

const CYRILLIC = /[\u0400-\u04ff]/;
/** The other languages are written in Latin letters. */
const SCRIPTS: Partial<Record<Language, RegExp>> = {
  russian: CYRILLIC,
  ukrainian: CYRILLIC,
  bulgarian: CYRILLIC,
  greek: /[\u0370-\u03ff]/,
  armenian: /[\u0530-\u058f]/,
  arabic: /[\u0600-\u06ff]/,
  hindi: /[\u0900-\u097f]/,
  tamil: /[\u0b80-\u0bff]/,
};

const stopSets = new Map<Language, Set<string>>();

/** The language that has most of the words among its stop words, with those words. */
async function likeliestLanguage(
  words: readonly string[],
  text: string,
): Promise<{ language: Language; stops: string[] } | undefined> {
  const { STOP_WORDS } = await import("./stop-words.js");
  const fits = (Object.keys(STOP_WORDS) as Language[])
    .filter((language) => SCRIPTS[language]?.test(text) ?? true)
    .map((language) => {
      const all = stopSets.get(language) ?? new Set(STOP_WORDS[language]);
      stopSets.set(language, all);
      return { language, stops: words.filter((word) => all.has(word)) };
    });
  return fits.sort((a, b) => b.stops.length - a.stops.length)[0];
}

/** Loading the other languages would slow a one-shot command, so a query loads only what it needs. */
export async function languageOf(text: string, areAllIndexed: () => boolean): Promise<QueryLanguage> {
  const words = [...new Set(typedWords(text))];
  const english = words.filter(isStopWord).length;
  if (isAscii(text) && english >= Math.max(TELLING_STOP_WORDS, words.length / 3)) return ENGLISH;
  const best = words.length > 1 ? await likeliestLanguage(words, text) : undefined;
  const isTold = best && best.stops.length > english && (best.stops.length >= TELLING_STOP_WORDS || !isAscii(text));
  const told = isTold ? best : undefined;
  if (!told && isAscii(text) && areAllIndexed()) return ENGLISH;
  const { STEMMERS } = await import("./stemmers.js");
  const all = Object.keys(STEMMERS) as Language[];
  const latin = told && !SCRIPTS[told.language] ? [told.language] : all.filter((language) => !SCRIPTS[language]);
  return {
    isForeign: told !== undefined,
    stopWords: new Set(told?.stops),
    stemsOf(word) {
      const own = all.filter((language) => SCRIPTS[language]?.test(word));
      return (own.length > 0 ? own : latin).map((language) => STEMMERS[language](word));
    },
  };
}
