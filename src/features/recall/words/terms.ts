// Text becomes terms here, for the index and for queries alike. The index is told a text's terms again when the text
// leaves it, so what a released version of the terms returns is permanent. A new version adds forms, and its migration
// sets `reindexUpTo`.
import { normalized } from "../../../unicode.js";
import { isIrregular, isStopWord, stemOf } from "./english.js";
import { leftBehindIn } from "./left-behind.js";

export interface Terms {
  /** Stems in the order of the text, without stop words. They give the text its length. */
  words: string[];
  /** Other ways to find the text: whole identifiers and paths, and single characters of unspaced scripts. */
  forms: string[];
  /** Stop words. They count only where a text or a query has nothing else. */
  fillers: string[];
}

/** Longer runs, such as base64, are found by their start. */
const TERM_CHARS = 64;
/** Git's short hashes have seven digits. */
const SHORT_HASH_CHARS = 7;

const CHUNKS_KNOWN = 20_000;

const UNSPACED = "\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Hang}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Khmr}\\p{sc=Mymr}";

// Unicode classes take milliseconds to compile, which a one-shot command on ASCII text need not pay.
const ASCII = {
  chunks: /[A-Za-z0-9]+(?:(?:[-_./:@\\']|::|__)[A-Za-z0-9]+)*(?:\+\+|#(?!\w))?/g,
  humps: /[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+/g,
};
let unicode: { unspaced: RegExp; chunks: RegExp; marks: RegExp } | undefined;

function unicodePatterns(): NonNullable<typeof unicode> {
  const letters = "[\\p{L}\\p{N}][\\p{L}\\p{N}\\p{M}]*";
  unicode ??= {
    unspaced: new RegExp(`((?:(?=[\\p{L}\\p{M}])[${UNSPACED}])+|\\p{Emoji_Presentation})`, "u"),
    chunks: new RegExp(`${letters}(?:(?:[-_./:@\\\\']|::|__)${letters})*(?:\\+\\+|#(?!\\w))?`, "gu"),
    // Accents of Latin, Greek and Cyrillic, and the optional vowel points of Hebrew and Arabic.
    marks: /[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]/g,
  };
  return unicode;
}

const UNACCENTED: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", "’": "'" };
export const isAscii = (text: string): boolean => !/[\u0080-\uffff]/.test(text);

/** Without accents and width variants, in its own letter case. */
export function plain(text: string): string {
  const bare = normalized(text, "NFKD").replace(unicodePatterns().marks, "");
  return normalized(bare, "NFC").replace(/[ßæœøłđı’]/gi, (letter) => UNACCENTED[letter.toLowerCase()] ?? letter);
}

export const isNumber = (term: string): boolean => /^\d+$/.test(term);

export const TERMS_VERSION = 2;

/** A word of this many letters may be a compound. */
const COMPOUND_LETTERS = 10;
const GROUPED_NUMBER = /(?<![\d.,])\d{1,3}(?:[,.'’_ \u00a0\u202f]\d{2,3}){1,6}(?<=\d{3})(?!\d)/g;
const VERSION_NUMBER = /(?<=[a-z@_/-])\d{1,9}(?:\.\d{1,9}){1,5}/gi;
let pictographs: RegExp | undefined;

/** The word backwards, so that it can be looked up by its end. No text gives a term that starts with "#". */
export const endingOf = (term: string): string => `#${[...term].reverse().join("")}`;

/** "Go" and "Make" as names, which their stems would confuse with "went" and "made". */
export const nameFormOf = (word: string): string => `_${word.toLowerCase()}`;

/** A word that a text says was given up. No text gives a term that starts with "+". */
export const leftFormOf = (term: string): string => `+${term}`;

/** The words of each thing that a text says was given up. A bare number, as in "up from 30", names nothing. */
export function leftBehindTerms(text: string): string[][] {
  return leftBehindIn(text)
    .map((name) => termsOf(name).words)
    .filter((words) => words.some((word) => !isNumber(word)));
}

/** Other spellings of a text's numbers and signs: 12,500 as 12500, v2.10.1 as 2.10.1, and emoji such as ⚠️. */
export function spellingsIn(text: string): string[] {
  const forms: string[] = [];
  if (/\d/.test(text)) {
    for (const number of text.match(GROUPED_NUMBER) ?? []) forms.push(number.replace(/\D/g, ""));
    for (const number of text.match(VERSION_NUMBER) ?? []) forms.push(number.replaceAll(".", "_"));
  }
  if (isAscii(text)) return forms;
  // Those that are emoji without a selector are words already.
  pictographs ??= /(?!\p{Emoji_Presentation})\p{Extended_Pictographic}/gu;
  return forms.concat(text.match(pictographs) ?? []);
}

/** What version 2 added to the terms. */
function addedForms(text: string, { words }: Terms): string[] {
  const forms = spellingsIn(text);
  for (const word of words) if (word.length >= COMPOUND_LETTERS && !/\d/.test(word)) forms.push(endingOf(word));
  for (const word of text.match(/\b[A-Z][a-z]{1,4}\b/g) ?? [])
    if (isIrregular(word.toLowerCase())) forms.push(nameFormOf(word));
  for (const [first] of leftBehindTerms(text)) forms.push(leftFormOf(first as string));
  return forms;
}

/** What the index holds of a text. */
export function indexTermsOf(text: string, version = TERMS_VERSION): Terms {
  const terms = termsOf(text);
  if (version >= 2) for (const form of addedForms(text, terms)) terms.forms.push(form);
  return terms;
}

export function termsOf(text: string): Terms {
  const terms: Terms = { words: [], forms: [], fillers: [] };
  if (isAscii(text)) {
    addChunks(terms, text.match(ASCII.chunks));
    return terms;
  }
  const { unspaced, chunks } = unicodePatterns();
  plain(text)
    .split(unspaced)
    .forEach((piece, place) => {
      if (place % 2 === 0) addChunks(terms, piece.match(chunks));
      else addUnspaced(terms, [...piece]);
    });
  return terms;
}

/** Scripts without spaces are matched by pairs of characters; a Han character is often a word by itself. */
function addUnspaced(terms: Terms, characters: string[]): void {
  if (characters.length === 1) terms.words.push(...characters);
  else {
    characters.forEach((character, place) => {
      if (place > 0) terms.words.push(characters[place - 1] + character);
      if (character >= "\u3400" && character <= "\u9fff") terms.forms.push(character);
    });
  }
}

function addChunks(terms: Terms, chunks: string[] | null): void {
  for (const chunk of chunks ?? []) {
    const own = known.get(chunk) ?? learn(chunk);
    if (typeof own === "string") terms.words.push(own);
    else {
      for (const word of own.words) terms.words.push(word);
      for (const form of own.forms) terms.forms.push(form);
      for (const filler of own.fillers) terms.fillers.push(filler);
    }
  }
}

/** The terms of recent chunks. Most are one word, which stands here as its stem alone. */
const known = new Map<string, Terms | string>();

function learn(found: string): Terms | string {
  // A copy, since a piece of a string keeps all of it in memory.
  const chunk = ` ${found}`.slice(1);
  const terms: Terms = { words: [], forms: [], fillers: [] };
  if (/^[A-Z]?[a-z]+$/.test(chunk)) addWord(terms, chunk);
  else addCompound(terms, chunk);
  const own =
    terms.words.length === 1 && terms.forms.length + terms.fillers.length === 0 ? (terms.words[0] as string) : terms;
  if (known.size >= CHUNKS_KNOWN) known.clear();
  if (chunk.length <= TERM_CHARS) known.set(chunk, own);
  return own;
}

function addWord(terms: Terms, typed: string): void {
  const word = typed.toLowerCase();
  // "IT" and "US" are names; "It" and "us" are not.
  if (isStopWord(word) && !(typed.length === 2 && typed === word.toUpperCase())) terms.fillers.push(word);
  else terms.words.push(termFor(word));
}

/** Words joined by punctuation or by capitals: `infra/prod.tf`, `OPS-4411`, `getUserById`. */
function addCompound(terms: Terms, chunk: string): void {
  const segments = withoutApostrophes(chunk).split(/[-_./:@\\]+/);
  for (const segment of segments) {
    const parts = partsOf(segment);
    for (const part of parts) addWord(terms, part);
    if (parts.length > 1) terms.forms.push(termFor(segment.toLowerCase()));
    if (isHash(segment) && segment.length > SHORT_HASH_CHARS) {
      terms.forms.push(segment.slice(0, SHORT_HASH_CHARS).toLowerCase());
    }
  }
  // Joined without its punctuation, `user_id` is also `userId`. Numbers keep a mark, or 1.23 would be 12.3.
  if (segments.length > 1) {
    terms.forms.push(
      termFor(
        segments
          .join("_")
          .replace(/(?<!\d)_|_(?!\d)/g, "")
          .toLowerCase(),
      ),
    );
  }
}

function withoutApostrophes(chunk: string): string {
  if (!chunk.includes("'")) return chunk;
  const bare = chunk.replace(/'(?:s|ll|d|re|ve|m)$/i, "");
  return /n't$/i.test(bare) ? bare.replaceAll("'", "") : bare.replaceAll("'", "-");
}

const isHash = (segment: string): boolean => /^[0-9a-f]{7,}$/i.test(segment) && /\d/.test(segment);

function partsOf(segment: string): string[] {
  // `s3` and `k8s` mean nothing in pieces, and neither do hashes, blobs and `c++`.
  const whole = segment.length <= 3 || segment.length > TERM_CHARS || isHash(segment) || /[^A-Za-z0-9]/.test(segment);
  return whole ? [segment] : (segment.match(ASCII.humps) ?? []);
}

function termFor(word: string): string {
  return word.length > TERM_CHARS ? [...word].slice(0, TERM_CHARS).join("") : stemOf(word);
}
