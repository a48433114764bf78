import MarkdownIt, { type StateBlock } from "markdown-it";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";

export interface Block {
  /** Counted from 0. */
  line: number;
  text: string;
  isBullet: boolean;
  /** The headings above it, outermost first. */
  headings: string[];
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

/** The bullets and paragraphs of a page. A bullet keeps what is nested in it; code blocks and tables stay whole. */
export function blocksOf(body: string): Block[] {
  const lines = body.split("\n");
  // Text copied from a web page has no-break spaces, also after the marks of bullets and headings.
  const tokens = markdown.parse(body.replaceAll("\u00a0", " "), { looks: 0 });
  const blocks: Block[] = [];
  const headings: string[] = [];
  let introduction: Block | undefined;

  for (const [index, { type, level, map, tag }] of tokens.entries()) {
    const isBullet = type === "list_item_open" && level === 1;
    if (!map || (level > 0 && !isBullet) || type.endsWith("list_open")) continue;
    const before = introduction;
    introduction = undefined;
    if (type === "hr") continue;
    if (type === "heading_open") {
      const depth = Number(tag.slice(1));
      headings.length = depth;
      headings[depth - 1] = tokens[index + 1]?.content ?? "";
      continue;
    }

    const source = lines.slice(map[0], map[1]);
    const whole = isBullet ? withoutMarker(source) : source.join("\n");
    const isCode = type === "fence" || type === "code_block";
    const text = isCode ? whole.trimEnd() : (type === "html_block" ? withoutComments(whole) : whole).trim();
    if (text === "") continue;
    if (before && isCode) {
      before.text += `\n\n${text}`;
      continue;
    }
    const block = { line: map[0], text, isBullet, headings: headings.filter((heading) => heading !== "") };
    blocks.push(block);
    // "To deploy, run:" means nothing without the code below it.
    if (type === "paragraph_open" && text.endsWith(":")) introduction = block;
  }
  return blocks;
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
