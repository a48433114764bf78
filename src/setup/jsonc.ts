// jsonc-parser's own `modify` reformats the neighbouring lines and drops comments beside what it removes.
import {
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import type { Path, Syntax } from "./syntax.js";

const endOf = (node: Node): number => node.offset + node.length;
const lineEndOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
const indentUnitOf = (text: string): string => /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
const splice = (text: string, from: number, to: number, put = ""): string => text.slice(0, from) + put + text.slice(to);

function treeOf(text: string): Node | undefined {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (!first) return root;
  const cause = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
  throw new Error(`${cause.toLowerCase()} on line ${text.slice(0, first.offset).split("\n").length}`);
}

function childOf(parent: Node, step: Path[number], path: Path): Node | undefined {
  const wanted = typeof step === "number" ? "array" : "object";
  const where = path.length === 0 ? "the top level" : `"${path.join(".")}"`;
  if (parent.type !== wanted) throw new Error(`${where} is not an ${wanted}`);
  const named = parent.children?.filter(({ type, children }) => type === "property" && children?.[0]?.value === step);
  if (named && named.length > 1) throw new Error(`${where} has "${step}" twice`);
  return findNodeAtLocation(parent, [step]);
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1))?.[0] ?? "";
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function printed(text: string, value: unknown, indent: string): string {
  return JSON.stringify(value, null, indentUnitOf(text)).replaceAll("\n", lineEndOf(text) + indent);
}

function nest(path: Path, value: unknown): unknown {
  return path.reduceRight((inner, step) => (typeof step === "number" ? [inner] : { [step]: inner }), value);
}

function append(text: string, parent: Node, step: Path[number], value: unknown): string {
  const key = typeof step === "number" ? "" : `${JSON.stringify(step)}: `;
  const last = parent.children?.at(-1);
  const at = text.slice(0, endOf(parent) - 1).trimEnd().length;
  const outer = indentAt(text, parent.offset);
  const isOneLine = !text.slice(parent.offset, endOf(parent)).includes("\n");
  const isOnOwnLine = last && text.slice(parent.offset, last.offset).includes("\n");
  const indent = isOnOwnLine ? indentAt(text, last.offset) : outer + indentUnitOf(text);
  const member =
    last && isOneLine
      ? ` ${key}${JSON.stringify(value)}`
      : lineEndOf(text) + indent + key + printed(text, value, indent);
  if (!last) return splice(text, at, at, isOneLine ? member + lineEndOf(text) + outer : member);
  if (commaAfter(text, last) !== undefined) return splice(text, at, at, `${member},`);
  return splice(splice(text, at, at, member), endOf(last), endOf(last), ",");
}

function set(text: string, path: Path, value: unknown): string {
  let node = treeOf(text);
  if (!node) {
    const comments = text.trim() === "" ? "" : text.trimEnd() + lineEndOf(text);
    return comments + printed(text, nest(path, value), "") + lineEndOf(text);
  }
  for (const [depth, step] of path.entries()) {
    const child = childOf(node, step, path.slice(0, depth));
    if (!child) return append(text, node, step, nest(path.slice(depth + 1), value));
    node = child;
  }
  return splice(text, node.offset, endOf(node), printed(text, value, indentAt(text, node.offset)));
}

function remove(text: string, path: Path): string {
  const root = treeOf(text);
  const value = root && path.reduce<Node | undefined>((at, step, n) => at && childOf(at, step, path.slice(0, n)), root);
  const member = value?.parent?.type === "property" ? value.parent : value;
  const parent = member?.parent;
  if (!member || !parent?.children) return text;

  const own = commaAfter(text, member);
  const previous = parent.children[parent.children.indexOf(member) - 1];
  const after = (own === undefined ? text : splice(text, own, own + 1)).slice(endOf(member));
  let before = text.slice(0, member.offset);
  // Joining what follows to a line that may end in a comment would hide it.
  if (/^\r?\n/.test(after) || !before.slice(before.trimEnd().length).includes("\n")) before = before.trimEnd();
  const shared = own === undefined && previous ? commaAfter(text, previous) : undefined;
  if (shared !== undefined) before = splice(before, shared, shared + 1);
  const isEmptied = before.trimEnd().length === parent.offset + 1 && /^\s*[\]}]/.test(after);
  return isEmptied ? before.trimEnd() + after.trimStart() : before + after;
}

function parse(text: string): unknown {
  const root = treeOf(text);
  return root ? getNodeValue(root) : {};
}

export const JSONC: Syntax = { parse, set, remove };
