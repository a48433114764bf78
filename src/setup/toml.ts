import { parse as parseToml, stringify, TomlError } from "smol-toml";
import type { Path, Syntax } from "./syntax.js";

/** A header, an assignment or a line that says nothing, with its line end. */
interface Statement {
  text: string;
  /** The table that it opens, or the key that it assigns. Empty for a blank line or a comment. */
  path: string[];
}

const parse = (text: string): object => parseToml(text, { integersAsBigInt: "asNeeded" });
const startsWith = (path: Path, start: Path): boolean => start.every((step, index) => path[index] === step);

function firstKeys(value: unknown): string[] {
  const [first] = typeof value === "object" && !Array.isArray(value) ? Object.entries(value ?? {}) : [];
  return first ? [first[0], ...firstKeys(first[1])] : [];
}

/** A statement ends at the first line end where it parses, so a "header" inside a long string is none. */
function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let table: string[] = [];
  let pending = "";
  for (const line of text.split(/(?<=\n)/)) {
    pending += line;
    let keys: string[];
    try {
      keys = firstKeys(parse(pending));
    } catch {
      continue;
    }
    const isHeader = pending.trimStart().startsWith("[");
    if (isHeader) table = keys;
    statements.push({ text: pending, path: isHeader || keys.length === 0 ? keys : [...table, ...keys] });
    pending = "";
  }
  return statements;
}

const joined = (statements: Statement[]): string => statements.map(({ text }) => text).join("");

const endingLike = (old: string, text: string): string => (old.endsWith("\n") ? text : text.replace(/\r?\n$/, ""));

/** A table is added at the end. A key is written in its place, or under its table's header. */
function set(text: string, path: Path, value: unknown): string {
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  const lines = (table: unknown): string => `${stringify(table).trim()}\n`.replaceAll("\n", lineEnd);
  if (typeof value === "object" && !Array.isArray(value)) {
    const rest = remove(text, path);
    const table = `[${path.join(".")}]${lineEnd}${lines(value)}`;
    if (rest === "") return table;
    return rest.endsWith("\n") ? rest + lineEnd + table : rest + lineEnd + lineEnd + table.trimEnd();
  }
  const statements = statementsOf(text);
  const indexOf = (wanted: Path): number =>
    statements.findIndex((statement) => statement.path.length === wanted.length && startsWith(statement.path, wanted));
  const [own, header] = [indexOf(path), indexOf(path.slice(0, -1))];
  if (header < 0) throw new Error(`"${path.slice(0, -1).join(".")}" is not a table with a header of its own`);
  const assignment = { text: lines({ [String(path.at(-1))]: value }), path: [] };
  statements.splice(own < 0 ? header + 1 : own, own < 0 ? 0 : 1, assignment);
  return endingLike(text, joined(statements));
}

function remove(text: string, path: Path): string {
  const statements = statementsOf(text);
  const isGone = (statement: Statement | undefined): boolean => !!statement && startsWith(statement.path, path);
  const rest = joined(
    statements.filter((statement, index) => !isGone(statement.text.trim() ? statement : statements[index + 1])),
  );
  return endingLike(text, rest);
}

export const TOML: Syntax = {
  parse(text) {
    try {
      return parse(text);
    } catch (error) {
      throw error instanceof TomlError ? new Error(`${error.message.split("\n")[0]} on line ${error.line}`) : error;
    }
  },
  set,
  remove,
};
