import MarkdownIt from "markdown-it";
import { type ComponentChildren, h, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { visible } from "../wording.js";

const parser = new MarkdownIt({ html: false });
type Token = ReturnType<typeof parser.parse>[number];

const TAGS = new Set("p ul ol li blockquote em strong s thead tbody tr th td".split(" "));
/** A longer text is shown as it is: its elements would freeze the page. */
const RENDERED_CHARS = 200_000;

function leaf(token: Token): ComponentChildren {
  const text = visible(token.content);
  switch (token.type) {
    case "inline":
      return elements(token.children ?? []);
    case "image":
      return <span class="muted">{visible(`[image: ${token.content} ${token.attrGet("src")}]`)}</span>;
    case "code_inline":
      return <code>{text}</code>;
    case "fence":
    case "code_block":
      return <pre>{text}</pre>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return text;
  }
}

function branch(open: Token, children: ComponentChildren[]): ComponentChildren {
  if (open.type === "link_open")
    return [children, h("span", { class: "muted" }, visible(` (${open.attrGet("href")})`))];
  // A document's headings are not the page's outline.
  if (open.type === "heading_open") return <p class={`md-${open.tag}`}>{children}</p>;
  // A wide table scrolls, also by keyboard.
  if (open.tag === "table") return h("div", { class: "scroll", tabIndex: 0 }, h("table", null, children));
  if (open.tag === "ol") return <ol start={Number(open.attrGet("start") ?? 1)}>{children}</ol>;
  return open.hidden || !TAGS.has(open.tag) ? children : h(open.tag, null, children);
}

function elements(tokens: readonly Token[]): ComponentChildren[] {
  const stack: { open: Token; siblings: ComponentChildren[] }[] = [];
  let children: ComponentChildren[] = [];
  for (const token of tokens) {
    const parent = token.nesting < 0 ? stack.pop() : undefined;
    if (parent) {
      // Emphasis nests without bound, and a browser's tree does not.
      if (stack.length < parser.options.maxNesting) parent.siblings.push(branch(parent.open, children));
      else for (const child of children) parent.siblings.push(child);
      children = parent.siblings;
    } else if (token.nesting > 0) {
      stack.push({ open: token, siblings: children });
      children = [];
    } else children.push(leaf(token));
  }
  return children;
}

/** Built from tokens, never from HTML, so stored text chooses no tag and no attribute. Links and images stay words. */
export function Markdown({ text }: { text: string }): JSX.Element {
  return useMemo(
    () => (
      <div class="markdown">
        {text.length > RENDERED_CHARS ? <pre>{visible(text)}</pre> : elements(parser.parse(text, {}))}
      </div>
    ),
    [text],
  );
}
