import MarkdownIt, { type StateBlock } from "markdown-it";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";

export interface Block {
  type: "heading" | "bullet" | "paragraph" | "code" | "html" | "rule" | "other";
  /** Counted from 0. */
  line: number;
  /** Without a bullet's or a heading's mark, and without comments. */
  text: string;
  /** Of a heading. */
  depth: number;
  hasComment: boolean;
  /** It is an item of a numbered list. */
  isOrdered: boolean;
}

// Only the block structure is needed. Text is cut from the source, so that it stays as it was written.
const markdown = new MarkdownIt({ html: true }).disable(["inline", "reference"]);

// At each quotation the parser reads on to the next blank line, so thousands with none between them take minutes.
markdown.block.ruler.before("table", "looks", countLook, { alt: ["paragraph", "blockquote", "list"] });

/** A rule that matches nothing, and is asked about every line that the parser looks at. */
function countLook({ env }: StateBlock): boolean {
  env.looks = Number(env.looks) + 1;
  if (Number(env.looks) <= LIMITS.importPageLooks) return false;
  const message = "The page has too many quotations or lists that run into each other.";
  throw new FleetmemError("too_large", message, "Put blank lines between them, or split the page.");
}

const BULLET = /^\s*(?:[-*+]|\d+[.)])(?:\s+|$)/;

const TYPES: Record<string, Block["type"]> = {
  heading_open: "heading",
  list_item_open: "bullet",
  paragraph_open: "paragraph",
  fence: "code",
  code_block: "code",
  html_block: "html",
  hr: "rule",
};

/** The outermost blocks of a page. A bullet keeps what is nested in it; code blocks and tables stay whole. */
export function blocksOf(body: string): Block[] {
  const lines = body.split("\n");
  // Text copied from a web page has no-break spaces, also after the marks of bullets and headings.
  const tokens = markdown.parse(body.replaceAll("\u00a0", " "), { looks: 0 });
  return tokens.flatMap(({ type: token, level, map, tag, markup }, index) => {
    const type = TYPES[token] ?? "other";
    if (!map || level !== Number(type === "bullet") || token.endsWith("list_open")) return [];
    const source = lines.slice(map[0], map[1]);
    const whole = type === "bullet" ? withoutMarker(source) : source.join("\n");
    const shown = type === "html" ? withoutComments(whole) : whole;
    const text =
      type === "heading" ? (tokens[index + 1]?.content ?? "") : type === "code" ? whole.trimEnd() : shown.trim();
    return {
      type,
      line: map[0],
      text,
      depth: Number(tag.slice(1)),
      hasComment: shown !== whole,
      isOrdered: type === "bullet" && /[.)]/.test(markup),
    };
  });
}

function withoutMarker([first = "", ...rest]: string[]): string {
  const width = BULLET.exec(first)?.[0].length ?? 0;
  const indent = new RegExp(`^(?: {1,${Math.max(width, 1)}}|\t)`);
  return [first.slice(width), ...rest.map((line) => line.replace(indent, ""))].join("\n");
}

/** A comment that is never closed is kept: it would take the rest of the page with it. */
function withoutComments(html: string): string {
  return html.includes("-->") ? html.replace(/<!--.*?(?:-->|$)/gs, "") : html;
}
