// Cuts a page into pieces that are each true by themselves.

import { LIMITS } from "../../../limits.js";
import { singleSpaced } from "../../../text.js";
import type { Block } from "./markdown-blocks.js";

export interface Piece {
  line: number;
  text: string;
  isBullet: boolean;
  /** The headings above it, outermost first. */
  headings: string[];
  /** The words that introduce its list, such as "Never do these:". */
  leadIn: string;
}

export interface Omission {
  line: number;
  reason: string;
}

const ENDS_IN_COLON = /[:：][*_`\s]{0,8}$/;
const LABEL = /^(\*\*|__)[^\n*_]+\1[.:：]?$/;
const VERDICT =
  /^(?:[❌✅🚫⛔👎👍✗✘✓✔⚠][^\n.!?]{0,40}|bad|good|wrong|right|(?:in)?correct|avoid|do|don['’]t|never|deprecated|before|after)$/iu;
/** As in "Owner: Dana". */
const FIELD = /^[^:：\n]{1,40}[:：](?:[*_]{0,4}\s|[*_]{0,4}$)/;
const POINTS_AHEAD = /\b(following|below|these|as follows)\b/i;
const ENDS_A_SENTENCE = /[.!?。！？][*_`"')\s]{0,8}$/;
const SHORT_CHARS = 80;
/** A piece repeats the outermost so many. */
const MOST_SCOPES = 6;
const LINK_WITHIN_PAGE = /\[[^\][\n]*\]\(#[^()\n]*\)/g;
const isLabel = (text: string): boolean => LABEL.test(text) || VERDICT.test(text);
const withoutMarkup = (text: string): string => text.replace(/<\/?(?:aside|div|p|b|i|strong|em)>|^>/gm, " ").trim();
const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** For what each of many pieces repeats. */
export function clipped(text: string, maxChars: number): string {
  const line = singleSpaced(text);
  return line.length > maxChars
    ? `${line
        .slice(0, maxChars)
        .replace(/ \S{0,20}$/, "")
        .toWellFormed()}…`
    : line;
}

export function withColon(text: string): string {
  return /[:：][*_`]{0,8}$/.test(text) ? text : `${text.replace(/\.$/, "")}:`;
}

function lastSentenceOf(text: string): string {
  return (
    text
      .slice(-LIMITS.importLeadInChars)
      .split(/(?<=[.!?。！？])\s+/)
      .at(-1)
      ?.toWellFormed() ?? ""
  );
}

/** Whether a paragraph, or a bullet, means little without what comes next. */
function introduces({ type, text }: Block, next: Block | undefined): boolean {
  if (!next || ["heading", "rule", "html"].includes(next.type)) return false;
  if (type === "bullet") return next.type === "code" && ENDS_IN_COLON.test(text);
  // A callout, as a quotation or in HTML.
  if (type === "html" || text.startsWith(">"))
    return (
      !text.includes("</summary>") &&
      (ENDS_IN_COLON.test(withoutMarkup(text)) || POINTS_AHEAD.test(lastSentenceOf(text)))
    );
  if (type !== "paragraph") return false;
  if (ENDS_IN_COLON.test(text) || isLabel(text)) return true;
  if (next.type === "paragraph") return false;
  const isCaption = text.length <= SHORT_CHARS && !ENDS_A_SENTENCE.test(text);
  return isCaption || POINTS_AHEAD.test(lastSentenceOf(text));
}

/** Whether a bullet leads the ones beside it, as "Never:" does. In a list of fields, "Owner:" is only empty. */
function leadsSiblings({ type, text, isOrdered }: Block, next: Block | undefined): boolean {
  if (type !== "bullet" || next?.type !== "bullet" || text.includes("\n") || !ENDS_IN_COLON.test(text)) return false;
  return text.length <= LIMITS.importLeadInChars && (isOrdered !== next.isOrdered || !FIELD.test(next.text));
}

function omissionOf({ type, text }: Block): string | undefined {
  if (type === "code") return undefined;
  if (type === "html" && !hasWords(text.replace(/<[^<>]*>/g, ""))) return "It is only markup.";
  const isContents = type === "bullet" && text.includes("](#") && !/\p{L}/u.test(text.replace(LINK_WITHIN_PAGE, ""));
  return isContents ? "It only links to places in the page." : undefined;
}

/** "Notes" says nothing by itself, and "Use pnpm" does. */
function isStatement(heading: string): boolean {
  return /\S\s+\S|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{4}/u.test(heading);
}

class Cutter {
  readonly pieces: (Piece | Omission)[] = [];
  /** By depth. A heading is `used` once a piece has stood under it. */
  private readonly open: ({ block: Block; shown: string; isUsed: boolean } | undefined)[] = [];
  /** The blocks that introduce what comes next. */
  private waiting: Block[] = [];
  private leadIn = "";
  /** The piece that further code blocks belong to. */
  private introduced: Piece | undefined;
  /** The piece that further paragraphs belong to: it is not known how many of them its lead-in is about. */
  private continued: Piece | undefined;
  /** A bullet that leads the rest of its list. */
  private sibling: { text: string; isOverPlain: boolean } | undefined;
  /** A line that leads the sections below it, until one of this depth or less; or what a `<summary>` unfolds. */
  private readonly scopes: { text: string; depth: number; isSummary: boolean }[] = [];

  take(block: Block, next: Block | undefined): void {
    const { type, line, text, hasComment } = block;
    const omission = text === "" ? undefined : omissionOf(block);
    if (hasComment) this.pieces.push({ line, reason: "It is a comment." });
    if (omission) this.pieces.push({ line, reason: omission });
    if (type !== "paragraph") this.continued = undefined;
    if (type !== "bullet" && type !== "code") this.sibling = undefined;
    if (type === "heading") this.enter(block);
    if (type === "rule" || type === "heading") [this.leadIn, this.introduced] = ["", undefined];
    else if (!omission && text !== "") this.takeText(block, next);
    else if (next?.type !== type) this.flush();
    this.noteScope(block, next);
  }

  private noteScope({ type, text }: Block, next: Block | undefined): void {
    const depth = this.open.length;
    const [, summary] = (type === "html" && /<summary>(.{1,1000}?)<\/summary>/s.exec(text)) || [];
    const isClosing = type === "html" && text.includes("</details>");
    const lead = (words: string, depth: number, isSummary: boolean): unknown =>
      this.scopes.push({ text: clipped(words, LIMITS.importHeadingChars), depth, isSummary });
    if (isClosing && !summary && this.scopes.some(({ isSummary }) => isSummary))
      this.scopes.length = this.scopes.findLastIndex(({ isSummary }) => isSummary);
    else if (summary && !isClosing) lead(withoutMarkup(summary), depth, true);
    else if (type === "paragraph" && next?.type === "heading" && next.depth > depth && ENDS_IN_COLON.test(text)) {
      // With no heading above it, it leads those of the first one's depth.
      lead(lastSentenceOf(text), next.depth - 1, false);
    }
  }

  /** Closes the headings of this depth and below. One that nothing stood under is a piece itself. */
  close(depth: number): void {
    this.flush();
    while (this.open.length >= depth) {
      const heading = this.open.pop();
      if (!heading || heading.isUsed) continue;
      const { line, text } = heading.block;
      if (isStatement(text)) this.add(line, text);
      else if (text !== "") this.pieces.push({ line, reason: "It is a heading with nothing under it." });
    }
  }

  private enter(block: Block): void {
    this.close(block.depth);
    while ((this.scopes.at(-1)?.depth ?? 0) >= block.depth) this.scopes.pop();
    const shown = clipped(block.text, LIMITS.importHeadingChars);
    // Too long to repeat, so it is stored once, whole.
    const isUsed = block.text.length > LIMITS.importHeadingChars;
    if (isUsed) this.add(block.line, block.text);
    this.open[block.depth - 1] = { block, shown, isUsed };
  }

  private takeText(block: Block, next: Block | undefined): void {
    const { type, line, text } = block;
    if (type === "bullet" && this.waiting.length > 0) this.leadIntoList();
    else if (type !== "bullet" && type !== "code" && this.waiting.length === 0) this.leadIn = "";
    // A numbered step leads the plain bullets under it, and not the next step.
    if (block.isOrdered && this.sibling?.isOverPlain) this.sibling = undefined;
    if (leadsSiblings(block, next)) this.takeSibling(block, next);
    else if (introduces(block, next)) this.waiting.push(block);
    else if (this.continued && this.waiting.length === 0 && this.continued.text.length < LIMITS.importJoinedChars)
      this.continued.text += `\n\n${text}`;
    else if (type === "code" && this.introduced && this.waiting.length === 0) {
      this.introduced.text += `\n\n${text}`;
      return;
    } else if (this.waiting.length > 0) {
      this.waiting.push(block);
      const piece = this.flush();
      this.introduced = type === "code" ? piece : undefined;
      this.continued = type === "paragraph" ? piece : undefined;
      return;
    } else this.add(line, text, type === "bullet", true);
    this.introduced = undefined;
  }

  private takeSibling({ line, text, isOrdered }: Block, next: Block | undefined): void {
    this.sibling = undefined;
    // The next would take its place before any piece had it.
    if (next && (ENDS_IN_COLON.test(next.text) || next.text === "" || omissionOf(next)))
      this.add(line, text, true, true);
    this.sibling = { text, isOverPlain: isOrdered && !next?.isOrdered };
  }

  /** A lead-in that is too long to repeat is a piece itself, and its last sentence leads. */
  private leadIntoList(): void {
    const whole = this.waiting
      .map(({ type, text }) => (type === "html" || type === "other" ? withoutMarkup(text) : text))
      .join(" ");
    const fits = whole.length <= LIMITS.importLeadInChars;
    this.leadIn = "";
    if (fits) this.waiting = [];
    else this.flush();
    this.leadIn = singleSpaced(fits ? whole : lastSentenceOf(whole));
  }

  /** Makes one piece of the blocks that wait. */
  private flush(): Piece | undefined {
    const [first] = this.waiting;
    const text = this.waiting.map((block) => block.text).join("\n\n");
    this.waiting = [];
    return first && this.add(first.line, text, first.type === "bullet", first.type === "bullet");
  }

  private add(line: number, text: string, isBullet = false, isLed = false): Piece {
    const scopes = this.scopes.slice(0, MOST_SCOPES).map((scope) => scope.text);
    const leads = [...scopes, ...(isLed ? [this.leadIn, this.sibling?.text] : [])];
    const leadIn = leads.flatMap((lead) => (lead ? withColon(lead) : [])).join(" ");
    const above = this.open.filter((heading) => heading !== undefined);
    for (const heading of above) heading.isUsed = true;
    const piece = { line, text, isBullet, headings: above.flatMap(({ shown }) => shown || []), leadIn };
    this.pieces.push(piece);
    return piece;
  }
}

/** In the order of the page. */
export function piecesOf(blocks: readonly Block[]): (Piece | Omission)[] {
  const cutter = new Cutter();
  for (const [index, block] of blocks.entries()) cutter.take(block, blocks[index + 1]);
  cutter.close(1);
  return cutter.pieces.sort((a, b) => a.line - b.line);
}
