// What a piece of a page says as a memory, and when.
import type { Block } from "./markdown-blocks.js";
import { type Piece, withColon } from "./markdown-pieces.js";
import { HASHTAG, OBSERVATION, STOCK_HEADING, withoutLastHashtags } from "./markdown-release-1.js";

export interface Setting {
  /** The page is basic-memory's, where `[category]` and `#tag` are syntax. */
  hasObservations: boolean;
  /** A heading that only repeats the stated subject or title, or the file's name. */
  isTitle(heading: string): boolean;
  /** What stands before every piece, such as the files that a rule is for. */
  conditions: string[];
}

/** Categories that only sort a note. Any other, such as "deprecated" or "idea", may change what it means. */
const NEUTRAL = /^(fact|note|info|observation|method|technique|tech|tip|detail|context|knowledge)$/i;
/** A sentence cannot end here, so a `#word` that follows is part of it. */
const UNFINISHED =
  /(\b(in|into|to|on|at|of|for|from|via|with|by|as|and|or|is|are|the|use|see|join|ask|channel|tag)|[:,])$/i;

const MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\\.?";
const DAY = "\\d\\d?(?:st|nd|rd|th)?";
const DATE = `(?<![\\w.-])(\\d{4}[-/]\\d\\d[-/]\\d\\d|\\d\\d?\\.\\d\\d?\\.\\d{4}|${DAY}\\.? ${MONTH},? \\d{4}|${MONTH} ${DAY},? \\d{4})(?!\\d)`;
const ANY_DATE = new RegExp(DATE, "i");
const LEADING_DATE = new RegExp(`^(?:[-\\s*_\`([]|\\[[xX]\\]|on |[a-z]{3,6}day,? ){0,8}${DATE}`, "i");

export function wordingOf(
  piece: Piece,
  setting: Setting,
): { text: string; category: string | undefined; tags: string[] } {
  const [, category, rest] = (piece.isBullet && OBSERVATION.exec(piece.text)) || [];
  let own = piece.text;
  if (category && rest && setting.hasObservations) {
    const bare = withoutLastHashtags(rest);
    own = (NEUTRAL.test(category) ? "" : `[${category}] `) + (UNFINISHED.test(bare) ? rest : bare);
  }
  const headings = piece.headings.filter((heading) => !STOCK_HEADING.test(heading));
  if (headings.length > 1 && setting.isTitle(headings[0] as string)) headings.shift();
  const path = headings.join(" > ");
  const context = [...setting.conditions, path, piece.leadIn].flatMap((part) => (part ? withColon(part) : []));
  const text = context.length > 0 ? context.join(" ") + (own.includes("\n") ? "\n" : " ") + own : own;
  return { text, category, tags: [...(rest ?? "").matchAll(HASHTAG)].map(([, tag = ""]) => tag) };
}

/** The date that the piece starts with, else the one in the nearest line or heading above it. */
export function dateOf({ text, leadIn, headings }: Piece): string | undefined {
  const above = headings.map((heading) => ANY_DATE.exec(heading)).findLast(Boolean);
  return (LEADING_DATE.exec(text) ?? LEADING_DATE.exec(leadIn) ?? above)?.[1];
}

const LAPSED =
  /\b(deprecated|obsolete|outdated|super[sc]eded|replaced|rejected|declined|archived|abandoned|cancell?ed|withdrawn|retired|draft|proposed)\b/i;

/** What each piece of a page must say if its status is that it does not hold. */
export function lapseOf(status: unknown): string | undefined {
  const [word] = LAPSED.exec(String(status)) ?? [];
  return word && `Status ${word.toLowerCase()}`;
}

/** Notion writes a page's properties under its title, and a decision record has a section for its status. */
export function statedIn(blocks: readonly Block[]): { status: string | undefined; date: string | undefined } {
  const top = blocks.slice(blocks[0]?.type === "heading" ? 1 : 0);
  const end = top.findIndex(({ type, text }) => type === "heading" || !/^[*\p{L}][^:\n]{0,30}:/u.test(text));
  const lines = blocks[0]?.type === "heading" ? top.slice(0, end < 0 ? undefined : end).map(({ text }) => text) : [];
  const property = (name: string): string | undefined =>
    new RegExp(`^\\**(?:${name})\\**:(.*)`, "im").exec(lines.join("\n"))?.[1];
  const sections = blocks.flatMap(({ type, text }, index) =>
    type === "heading" && /^status$/i.test(text) ? index : [],
  );
  const section = sections.length === 1 ? blocks[(sections[0] ?? 0) + 1]?.text.split(/\s/, 1)[0] : undefined;
  return {
    status: property("status") ?? section,
    date: ANY_DATE.exec(property("created|created time|date") ?? "")?.[1],
  };
}
