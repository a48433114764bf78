import { Corpus } from "../recall/corpus.js";

/** Makes a text of about so many bytes. */
export type TextMaker = (bytes: number) => string;

const repeated =
  (unit: string): TextMaker =>
  (bytes) =>
    unit.repeat(Math.ceil(bytes / Buffer.byteLength(unit)));

let prose = "";
const corpus = new Corpus();

export const words: TextMaker = (bytes) => {
  while (prose.length < bytes) prose += `${corpus.grow(1)[0]?.text}\n`;
  return prose.slice(0, bytes);
};

const han: TextMaker = (bytes) =>
  Array.from({ length: bytes / 3 }, (_, n) => String.fromCharCode(0x4e00 + ((n * n + (n >> 8)) % 20_000))).join("");

/** Each is a long run of what some normalisation, pattern, parser or diff treats specially. */
export const TEXTS: Record<string, TextMaker> = {
  words,
  accents: repeated("\u0301\u0316"),
  "Tibetan vowels": repeated("\u0f73"),
  "letters that compose": repeated("\u{16d67}"),
  "one word": repeated("a"),
  capitals: repeated("aB"),
  digits: repeated("1"),
  spaces: repeated(" "),
  newlines: repeated("\n"),
  punctuation: repeated("a.-/,?!"),
  brackets: repeated("[(${<"),
  quotes: repeated('\\"`'),
  Markdown: repeated("> - *a* |\n"),
  markers: repeated("TODO NEED to respond "),
  emoji: repeated("👩‍👩‍👧"),
  Han: han,
};
