// A text's language is not known when it is indexed, so the index holds the words of other languages whole. A query
// finds their inflections and compounds by the way that they start or end.
import { isStopWord, stemOf } from "./english.js";
import type { QueryLanguage } from "./language.js";
import type { Vocabulary } from "./spelling.js";
import { endingOf, isAscii, plain } from "./terms.js";

/** Fewer letters start too many words. Other scripts say more with a letter. */
const SHORTEST_START = 4;
const SHORTEST_STEM = 5;
const SHORTEST_IN_OTHER_SCRIPTS = 3;
/** An inflection adds no more to a stem than this. */
const ENDING_LETTERS = 5;
const SHORTEST_PART = 4;

const LATIN = /^[a-z]+$/;
const HANGUL_SYLLABLE = /^[\uac00-\ud7a3]$/;

/** The articles, conjunctions and prepositions that Arabic and Hebrew write as part of the next word. Longest first. */
const ATTACHED: [script: RegExp, starts: string[]][] = [
  [/^[\u0600-\u06ff]/, "وال بال كال فال ال لل و ب ل ف ك".split(" ")],
  [/^[\u05d0-\u05ea]/, "וה שה מה ול וב ה ו ב ל מ ש כ".split(" ")],
];
/** Letters that are typed for each other at a word's end, or that change when an ending follows. */
const UNSTEADY_END = /[ىيیةهםןץףךה]$/;

function commonStart(a: string, b: string): string {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return a.slice(0, length);
}

function isLongEnough(start: string, latinLetters: number): boolean {
  return start.length >= (LATIN.test(start) ? latinLetters : SHORTEST_IN_OTHER_SCRIPTS);
}

/** The terms that start or end with the word: "auth" gives "authentication", and "Sicherung" "Datensicherung". */
export function longerWords(word: string, vocabulary: Vocabulary): string[] {
  const bare = plain(word);
  const term = stemOf(bare);
  // The index holds English stems, which may lack the word's last letter.
  const start = commonStart(bare, term).length >= bare.length - 1 ? commonStart(bare, term) : bare;
  if (!isLongEnough(start, SHORTEST_START) && !HANGUL_SYLLABLE.test(start)) return [];
  const endings = term.length >= SHORTEST_STEM ? vocabulary.termsFrom(endingOf(term)) : [];
  return [...vocabulary.termsFrom(start), ...endings].filter((other) => !isStopWord(other));
}

/** The terms that may be the same word with another ending, or with an article attached. */
export function inflections(word: string, language: QueryLanguage, vocabulary: Vocabulary): string[] {
  const bare = plain(word).replaceAll("ـ", "");
  const attached = ATTACHED.find(([script]) => script.test(bare))?.[1] ?? [];
  const article = attached.find((start) => bare.startsWith(start) && isLongEnough(bare.slice(start.length), 0)) ?? "";
  const stems = [...new Set([bare, bare.slice(article.length)])].flatMap((form) => {
    const steady = attached.length > 0 ? [form, form.replace(UNSTEADY_END, "")] : [];
    const starts = language.stemsOf(isAscii(word) || attached.length > 0 ? form : word).map(plain);
    const usable = [...steady, ...starts.map((stem) => commonStart(form, stem))];
    return usable.filter((stem) => isLongEnough(stem, SHORTEST_STEM)).sort((a, b) => a.length - b.length)[0] ?? [];
  });
  return stems
    .flatMap((stem) => ["", ...attached].map((start) => start + stem))
    .flatMap((start) => vocabulary.termsFrom(start).filter((term) => term.length <= start.length + ENDING_LETTERS));
}

/** The two indexed words that a compound is made of, if there are such: "Datenbanksicherung", "healthcheck". */
export function partsOf(word: string, vocabulary: Vocabulary): string[] {
  const bare = plain(word);
  for (let cut = bare.length - SHORTEST_PART; cut >= SHORTEST_PART; cut--) {
    const parts = [bare.slice(0, cut), bare.slice(cut)].map(stemOf);
    if (parts.every((part) => !isStopWord(part) && vocabulary.holdsAny([part]))) return parts;
  }
  return [];
}
