// The platform's normalisation takes time by the square of the length of a run of marks, or of letters that compose
// with themselves. This file gives the same text in linear time, by never handing it a long run to reorder or compose.

const PIECE_CHARS = 64;
/** Nothing below U+0300 is reordered, or composes with what stands before it. */
const LONG_RUN = /[\u0300-\uffff]{64}/;
/** The marks of the lowest and the highest combining class. */
const LOWEST = "\u0334";
const HIGHEST = "\u0345";

// Unicode classes take milliseconds to compile, which most commands need not pay.
let patterns: { runs: RegExp; pieces: RegExp } | undefined;

/** True if canonical order would swap two decomposed characters. JavaScript has no other way to ask for their classes. */
function isOutOfOrder(first: string, second: string): boolean {
  return (first + second).normalize("NFD") !== first + second;
}

/** Whether a decomposed character has the combining class 0, so that no mark moves past it. */
function isStarter(character: string): boolean {
  return !isOutOfOrder(character, LOWEST) && !isOutOfOrder(HIGHEST, character);
}

/** Numbers that order marks as their combining classes do. Starters have none. */
function ranksOf(characters: ReadonlySet<string>): Map<string, number> {
  const marks = [...characters].filter((character) => !isStarter(character));
  const ranks = new Map<string, number>();
  let rank = 0;
  let previous = "";
  for (const mark of marks.join("").normalize("NFD")) {
    if (previous !== "" && isOutOfOrder(mark, previous)) rank++;
    ranks.set(mark, rank);
    previous = mark;
  }
  return ranks;
}

/** A stable sort of the marks between each two starters. */
function inCanonicalOrder(run: string, ranks: ReadonlyMap<string, number>): string {
  let ordered = "";
  let byRank: string[] = [];
  for (const character of run) {
    const rank = ranks.get(character);
    if (rank !== undefined) byRank[rank] = (byRank[rank] ?? "") + character;
    else {
      ordered += byRank.join("") + character;
      byRank = [];
    }
  }
  return ordered + byRank.join("");
}

/** Canonically equal to the decomposed text. Only runs of marks that are cheap to reorder are left out of order. */
function decomposed(text: string, form: "NFD" | "NFKD"): string {
  patterns ??= { runs: /\p{M}{16,}/gu, pieces: new RegExp(`.{1,${PIECE_CHARS}}`, "gsu") };
  const unordered = text.replace(patterns.pieces, (piece) => piece.normalize(form));
  const ranks = ranksOf(new Set(unordered.match(patterns.runs)?.join("")));
  return ranks.size > 1 ? unordered.replace(patterns.runs, (run) => inCanonicalOrder(run, ranks)) : unordered;
}

/** The first place from `from` on at which a starter begins, or the end of the text. */
function nextStarter(text: string, from: number): number {
  let place = (text.codePointAt(from - 1) ?? 0) > 0xffff ? from + 1 : from;
  const marks = new Set<string>();
  for (const character of text.slice(place)) {
    if (!marks.has(character) && isStarter(character)) break;
    marks.add(character);
    place += character.length;
  }
  return place;
}

/** A starter composes only with the character just before it, so each piece needs only that much of the last. */
function composed(text: string): string {
  let done = "";
  let last = "";
  for (let start = 0; start < text.length; ) {
    const end = nextStarter(text, start + PIECE_CHARS);
    const piece = (last + text.slice(start, end)).normalize("NFC");
    last = piece.slice((piece.codePointAt(piece.length - 2) ?? 0) > 0xffff ? -2 : -1);
    done += piece.slice(0, -last.length);
    start = end;
  }
  return done + last;
}

/** Exactly `text.normalize(form)`. Use it for all text that comes from users. */
export function normalized(text: string, form: "NFC" | "NFKC" | "NFKD"): string {
  if (!LONG_RUN.test(text)) return text.normalize(form);
  const parts = decomposed(text, form === "NFC" ? "NFD" : "NFKD");
  return form === "NFKD" ? parts.normalize("NFD") : composed(parts);
}
