// Cuts a page into pieces that are each true by themselves.
import { LIMITS } from "../../../limits.js";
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
const POINTS_AHEAD = /\b(following|below|these|as follows)\b/i;
const ENDS_A_SENTENCE = /[.!?。！？][*_`"')\s]{0,8}$/;
const SHORT_CHARS = 80;
const LINK_WITHIN_PAGE = /\[[^\][\n]*\]\(#[^()\n]*\)/g;
const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** For what each of many pieces repeats. */
export function clipped(text: string, maxChars: number): string {
  const line = text.replace(/\s+/g, " ");
  return line.length > maxChars
    ? `${line
        .slice(0, maxChars)
        .replace(/ \S{0,20}$/, "")
        .toWellFormed()}…`
    : line;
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
  if (type !== "paragraph") return false;
  if (ENDS_IN_COLON.test(text) || LABEL.test(text)) return true;
  if (next.type === "paragraph") return false;
  const isCaption = text.length <= SHORT_CHARS && !ENDS_A_SENTENCE.test(text);
  return isCaption || POINTS_AHEAD.test(lastSentenceOf(text));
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

  take(block: Block, next: Block | undefined): void {
    const { type, line, text, hasComment } = block;
    const omission = text === "" ? undefined : omissionOf(block);
    if (hasComment) this.pieces.push({ line, reason: "It is a comment." });
    if (omission) this.pieces.push({ line, reason: omission });
    if (type === "heading") this.enter(block);
    if (type === "rule" || type === "heading") [this.leadIn, this.introduced] = ["", undefined];
    else if (!omission && text !== "") this.takeText(block, next);
    else if (next?.type !== type) this.flush();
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
    if (introduces(block, next)) this.waiting.push(block);
    else if (type === "code" && this.introduced && this.waiting.length === 0) {
      this.introduced.text += `\n\n${text}`;
      return;
    } else if (this.waiting.length > 0) {
      this.waiting.push(block);
      const piece = this.flush();
      this.introduced = type === "code" ? piece : undefined;
      return;
    } else this.add(line, text, type === "bullet").leadIn = this.leadIn;
    this.introduced = undefined;
  }

  /** A lead-in that is too long to repeat is a piece itself, and its last sentence leads. */
  private leadIntoList(): void {
    const whole = this.waiting.map(({ text }) => text).join(" ");
    const fits = whole.length <= LIMITS.importLeadInChars;
    this.leadIn = "";
    if (fits) this.waiting = [];
    else this.flush();
    this.leadIn = (fits ? whole : lastSentenceOf(whole)).replace(/\s+/g, " ");
  }

  /** Makes one piece of the blocks that wait. */
  private flush(): Piece | undefined {
    const [first] = this.waiting;
    const text = this.waiting.map((block) => block.text).join("\n\n");
    this.waiting = [];
    return (
      first &&
      Object.assign(this.add(first.line, text, first.type === "bullet"), {
        leadIn: first.type === "bullet" ? this.leadIn : "",
      })
    );
  }

  private add(line: number, text: string, isBullet = false): Piece {
    const above = this.open.filter((heading) => heading !== undefined);
    for (const heading of above) heading.isUsed = true;
    const piece = { line, text, isBullet, headings: above.flatMap(({ shown }) => shown || []), leadIn: "" };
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
