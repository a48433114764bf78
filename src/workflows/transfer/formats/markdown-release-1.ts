// How release 1 cut a page, kept only to find the memories that it made. Permanent: their keys follow from it.
import { LIMITS } from "../../../limits.js";
import type { Block } from "./markdown-blocks.js";

/** basic-memory's `[category] text`, but not a ticked box or a link. */
export const OBSERVATION = /^\[(?![xX]\])(\p{L}[^[\]\n]*)\]\s+(\S.*)$/su;
export const HASHTAG = /(?<=^|\s)#(\p{L}[\p{L}\d_/-]*)/gu;
/** Headings that basic-memory puts in every note. */
export const STOCK_HEADING = /^(observations|relations)$/i;

export interface FormerPiece {
  line: number;
  text: string;
  topHeading: string | undefined;
}

export function withoutLastHashtags(text: string): string {
  const words = text.split(/(?<=\S)(?=\s)/);
  return words.slice(0, words.findLastIndex((word) => word.replace(HASHTAG, "").trim() !== "") + 1).join("") || text;
}

export function formerPiecesOf(blocks: readonly Block[]): FormerPiece[] {
  const pieces: FormerPiece[] = [];
  const headings: string[] = [];
  let introduction: FormerPiece | undefined;
  for (const { type, line, text, depth } of blocks) {
    const before = introduction;
    introduction = undefined;
    if (type === "heading") {
      headings.length = depth;
      // Under a longer one there are too many bytes to go through again for each piece.
      headings[depth - 1] = text.slice(0, 4 * LIMITS.importLeadInChars);
    }
    if (type === "heading" || type === "rule" || text === "") continue;
    if (before && type === "code") {
      before.text += `\n\n${text}`;
      continue;
    }
    const rest = type === "bullet" ? OBSERVATION.exec(text)?.[2] : undefined;
    const [named, own] = [headings.filter(Boolean), rest === undefined ? text : withoutLastHashtags(rest)];
    const heading = named.findLast((name) => !STOCK_HEADING.test(name));
    const piece = { line, text: heading ? `${heading}: ${own}` : own, topHeading: named[0] };
    pieces.push(piece);
    if (type === "paragraph" && text.endsWith(":")) introduction = piece;
  }
  return pieces;
}
