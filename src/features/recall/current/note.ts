import { isNumber, leftBehindTerms, termsOf } from "../words/terms.js";

/** A word of a note, with the small word just before it. */
export interface Word {
  term: string;
  /** A preposition, "." after the end of a clause, or "". */
  lead: string;
}

/** A memory as it is compared with another. */
export interface Note {
  /** In order, without stop words and words of change. Few comparisons get far enough to ask for them. */
  words(): Word[];
  terms: ReadonlySet<string>;
  /** Its terms without the numbers, which are values and are expected to differ. */
  wording: string[];
  subject: string;
  /** It says that something has changed. */
  announces: boolean;
  /** The words of each thing that it says was given up. */
  leaves: string[][];
  /** What it says has moved, if it opens with that: "the newsletter has moved off Postmark". */
  mover: string[];
  /** Its text does not say whom it is about. */
  leansOnSubject: boolean;
  /** It adds to what was known, or denies a change. */
  keepsOld: boolean;
  /** It tells of something that happened. */
  narrates: boolean;
}

/** The words that say what is meant, as opposed to its value, each with its rarity: the query's, where there is one. */
export type Topic = ReadonlyMap<string, number>;

/** A fact is stated at the start of its note. */
const READ_CHARS = 600;

const CHANGE =
  /\b(?:now|nowadays|no longer|any ?more|instead|from (?:now|here) on|as of|(?:up|down) from|from today|cutover|(?:is|are) gone|rewrote|taken over|took over|(?:mov|switch|migrat|replac|chang|upgrad|downgrad|bump|rais|lower|increas|reduc|extend|shorten|renam|dropp|retir|deprecat|stopp|cancell?|revert|reschedul|supersed|port|uninstall|decommission|updat)ed|moves|switches|replaces|correction|jetzt|nicht mehr|ahora|ya no|maintenant|désormais|agora)\b/gi;
const MOVER = /^([^.,;:]{1,60}?) (?:mov|switch|migrat|chang|upgrad)ed\b/i;
const NARRATION = /\b(?:was|were|got|had|failed|broke|crashed|fixed|arrived|yesterday|today)\b/i;
const NO_CHANGE =
  /\b(?:also|as well|in addition)\b|\btoo\.|(?:\bnot|\bnever|n['’]t) (?:yet |been |be )*(?:mov|switch|migrat|replac|chang|upgrad|dropp)/i;
/** One can be allergic to many things at once, so a second is no change unless it says so. */
const MANY_AT_ONCE = /\b(?:allerg|intoleran|likes|loves|enjoys|dislikes|hates|speaks|knows|supports|accepts)/i;
const NO_SUBJECT =
  /^\W*(?:i|my|he|she|they|his|her|their|it|(?:the )?user|is|was|has|prefers|likes|dislikes|loves|lives|works|wants|needs|uses|eats|drinks)\b/i;
const PREPOSITIONS = new Set("on in for of to at from over with under".split(" "));

export const leansOnSubject = (text: string): boolean => NO_SUBJECT.test(text.slice(0, READ_CHARS));

function wordsIn(text: string): Word[] {
  const words: Word[] = [];
  let lead = ".";
  for (const piece of text.split(/\s+/)) {
    const own = termsOf(piece).words;
    if (PREPOSITIONS.has(piece.toLowerCase())) lead = piece.toLowerCase();
    for (const term of own) {
      words.push({ term, lead });
      lead = "";
    }
    if (/[.,;:!?]$/.test(piece)) lead = ".";
  }
  return words;
}

export function noteOf(text: string, subject: string): Note {
  const start = text.slice(0, READ_CHARS);
  const rest = start.replace(CHANGE, " ");
  const leaves = leftBehindTerms(start);
  const announces = rest !== start || leaves.length > 0;
  const terms = new Set(termsOf(rest).words);
  let words: Word[] | undefined;
  const mover = termsOf(MOVER.exec(start)?.[1] ?? "").words;
  return {
    leaves,
    mover,
    narrates: NARRATION.test(start),
    words: () => (words ??= wordsIn(rest)),
    terms,
    wording: [...terms].filter((term) => !isNumber(term)),
    subject,
    announces,
    leansOnSubject: leansOnSubject(start),
    keepsOld: NO_CHANGE.test(start) || (!announces && MANY_AT_ONCE.test(start)),
  };
}

/** How many words a fact usually takes to say what it is about, before it gives a value. */
const TOPIC_WORDS = 4;

/** What a note is about, where no query says. A number is a value, unless it is part of the opening name: "room 12". */
export function leadingWords(note: Note): Topic {
  const words = note.words();
  const leading = words.slice(0, Math.min(TOPIC_WORDS, words.length - 1));
  return new Map(leading.flatMap(({ term }, place) => (place > 1 && isNumber(term) ? [] : [[term, 1]])));
}
