import { LIMITS } from "../../limits.js";

export interface MarkedLine {
  /** From 1. */
  line: number;
  text: string;
}

/** Text without one of these words has no marker, and needs no closer look. */
export const KEYWORD = /PENDING|TODO|NEED/;

const WORD_START = String.raw`(?<![\p{L}\d]|[\p{L}\d]_)`;
const WORD_END = String.raw`(?!_?[\p{L}\d])`;
const PENDING = String.raw`PENDING[ \t]+(?:RESPONSE|REPLY|FOLLOW[ \-\u2010\u2011]?UP)`;
const TO_DO = `TODO${WORD_END}(?<toDo>.{0,200}?)${WORD_START}(?:[Rr]espond|RESPOND)`;
const NEED = `NEEDS?(?: to respond|${WORD_END}(?<need>.{0,200}?)${WORD_START}RESPOND)`;
/** Capitals make a marker explicit. The same words in lower case are prose. Few commands need to compile it. */
const marker = (): RegExp => new RegExp(`${WORD_START}(?:${PENDING}|${TO_DO}|${NEED})${WORD_END}`, "gu");

const TICKED = /^[\s>#*_+\d.)|-]{0,40}(?:\[[xX✓✔~-]\]|[✓✔✅☑☒]|[[(]?(?:DONE|[Dd]one|RESOLVED|[Rr]esolved)[*_]*[\]):])/u;
/** Struck-out text is withdrawn. Code, and a quotation inside a sentence, are only mentioned. */
const NOT_MEANT = /~~[^~]{0,500}~~|`[^`]{0,500}`|(?<=\p{L} )["“'][^"”']{0,40}["”']/gu;
const FENCE = /^[\s>]{0,40}(`{3,}(?=[^`]*$)|~{3,})/;
/** A negation reaches to the end of its clause, and through a list that ends in "or". */
const CLAUSE_END = /[.!?;:](?:[*_]{0,3}\s|$)|,\s(?!.*\bn?or\b)|[|—–([]|\s-{1,3}\s/;
/** A new sentence that does not go straight on to "respond". A short word with a capital, as "Dr.", ends none. */
const OTHER_SENTENCE = /(?<!\b[A-Z]\w{0,2})[.!?]\s+[A-Z]\S*\s+\S/;
const NEGATION = /(?<![\p{L}\d.#-])(?:no|not|none|nothing|never|neither|nor|without|zero|0)(?![\p{L}\d-])|n['’]t\b/iu;
const SETTLED_BEFORE =
  /\b(?:cleared|resolved|removed|closed|answered|handled)(?: (?:the|all|every|an?|one|last|old|\d+))*[\s*_]*$/i;
const SETTLED_AFTER =
  /^[\s*_]*(?:(?:markers?|lines?|tags?)\b|(?:(?:items?|count)\b)?[\s*_:=([—–-]*(?:none(?: found| left| today)?|nothing|n\/a|0|done|resolved|cleared)[\s*_.)\]]*$)/i;

const CONTEXT_CHARS = 200;

function lastClause(text: string): string {
  return text.split(CLAUSE_END).at(-1) ?? "";
}

function meantIn(line: string): string {
  return line.replace(NOT_MEANT, (span) => " ".repeat(span.length));
}

/** Where the first marker that is meant stands in a line, or -1. */
function markerIn(line: string): number {
  if (!KEYWORD.test(line) || TICKED.test(line)) return -1;
  const meant = meantIn(line);
  for (const { 0: words, index, groups } of meant.matchAll(marker())) {
    const before = lastClause(meant.slice(Math.max(index - CONTEXT_CHARS, 0), index));
    const between = groups?.toDo ?? groups?.need ?? "";
    const after = meant.slice(index + words.length, index + words.length + CONTEXT_CHARS);
    const isDenied = NEGATION.test(before) || NEGATION.test(lastClause(between));
    const isOtherSentence = OTHER_SENTENCE.test(between);
    if (!isDenied && !isOtherSentence && !SETTLED_BEFORE.test(before) && !SETTLED_AFTER.test(after)) return index;
  }
  return -1;
}

/** One short line, which starts at `focus` if that would otherwise be cut off. */
export function excerpt(text: string, focus = 0): string {
  const most = LIMITS.preflightLineChars;
  const isLate = focus > most / 2 && text.length > most;
  const rest = (isLate ? text.slice(focus) : text).trim();
  const short = rest.slice(0, most).replace(/[\ud800-\udbff]$/, "");
  return `${isLate ? "…" : ""}${short.replace(/[\s\p{Cc}]+/gu, " ")}${rest.length > most ? "…" : ""}`;
}

/** The lines that say, explicitly, that a response is owed. Code blocks hold examples, so they have none. */
export function* markersIn(text: string): Generator<MarkedLine> {
  if (!KEYWORD.test(text)) return;
  let fence: string | undefined;
  let line = 0;
  for (const [, content = ""] of text.matchAll(/([^\r\n]*)(?:\r\n|\r|\n|$)/g)) {
    line++;
    const opener = FENCE.exec(content)?.[1];
    if (fence !== undefined) {
      if (opener?.startsWith(fence)) fence = undefined;
    } else if (opener) fence = opener;
    else {
      const index = markerIn(content);
      if (index >= 0) yield { line, text: excerpt(content, index) };
    }
  }
}

const LINE_END = /(\r\n|\r|\n)/;

export function lineCount(text: string): number {
  return (text.split(LINE_END).length + 1) / 2;
}

/** The text with the markers of one line struck out, which withdraws them. */
export function struckOut(text: string, line: number): string {
  const pieces = text.split(LINE_END);
  const place = 2 * (line - 1);
  let struck = pieces[place] ?? "";
  if (struck === "") return text;
  for (const { 0: words, index } of [...meantIn(struck).matchAll(marker())].reverse()) {
    const said = struck.slice(index, index + words.length);
    const withdrawn = said.includes("~") ? said.replace(KEYWORD, "~~$&~~") : `~~${said}~~`;
    struck = struck.slice(0, index) + withdrawn + struck.slice(index + words.length);
  }
  return pieces.with(place, struck).join("");
}

/** The first `limit` markers of a text, and how many it has. */
export function firstMarkers(text: string, limit: number): { lines: MarkedLine[]; count: number } {
  const lines: MarkedLine[] = [];
  let count = 0;
  for (const marked of markersIn(text)) if (count++ < limit) lines.push(marked);
  return { lines, count };
}
