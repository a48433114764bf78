import { CST, Lexer, Parser, parse } from "yaml";
import { isJsonObject } from "../../../json.js";
import { LIMITS } from "../../../limits.js";
import type { Fields } from "./entry.js";
import { countLineEnds } from "./text.js";

const FRONT_MATTER = /^\n*---[ \t]*\n((?:[^\n]*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)/;
const PAIR = /^([\p{L}_][\p{L}\d_ -]*):(?:[ \t]|$)/u;

/** Cursor writes its globs without quotes, which YAML takes for an alias. */
const BARE_GLOBS = /^((?:globs|paths|applyTo):[ \t]+)([*{!].*)$/gm;

/** The check for repeated keys takes quadratic time, and so does quoting the line of each error. */
const YAML_OPTIONS = { logLevel: "error", uniqueKeys: false, prettyErrors: false } as const;

/** A shorter text cannot nest deep enough to do harm. */
const SHALLOW_CHARS = 256;

export interface Page {
  fields: Fields;
  /** False where the front matter is not YAML, and was read line by line. */
  valid: boolean;
  body: string;
  /** How many lines stand above the body. */
  linesAbove: number;
}

export function splitFrontMatter(text: string): Page {
  const [block, yaml = ""] = FRONT_MATTER.exec(text) ?? [];
  const rows = yaml.split("\n").filter((row) => row.trim() !== "" && !row.startsWith("#"));
  // A page may also open with a rule, and have another further down.
  if (block === undefined || (rows[0] !== undefined && !PAIR.test(rows[0]))) {
    return { fields: {}, valid: true, body: text, linesAbove: 0 };
  }
  const fields = parsedYaml(yaml.replace(BARE_GLOBS, (_, name, globs) => name + JSON.stringify(globs.trimEnd())));
  return {
    fields: fields ?? lineByLine(rows),
    valid: fields !== undefined,
    body: text.slice(block.length),
    linesAbove: countLineEnds(block),
  };
}

/**
 * The library recurses for each level, and V8 ends the process if its stack runs out while it compiles a pattern.
 * It also searches the whole document for each alias.
 */
function isTooIntricate(yaml: string): boolean {
  if (yaml.length <= SHALLOW_CHARS) return false;
  const parser = new Parser();
  let aliases = 0;
  for (const lexeme of new Lexer().lex(yaml)) {
    Array.from(parser.next(lexeme));
    if (CST.tokenType(lexeme) === "alias") aliases++;
    if (parser.stack.length > LIMITS.jsonDepth || aliases > LIMITS.importYamlAliases) return true;
  }
  return false;
}

function parsedYaml(yaml: string): Fields | undefined {
  if (isTooIntricate(yaml)) return undefined;
  try {
    // YAML can say more than JSON, such as a list that holds itself.
    const value: unknown = JSON.parse(JSON.stringify(parse(yaml, YAML_OPTIONS)));
    return isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Each field on its own, so that `description: Fix: the build` costs no other field. */
function lineByLine(rows: string[]): Fields {
  const fields = rows.join("\n").split(/\n(?=[^\s-])/);
  return Object.fromEntries(
    fields.flatMap((field) => {
      const [name = "", ...value] = field.split(":");
      return Object.entries(parsedYaml(field) ?? { [name.trim()]: value.join(":").trim() });
    }),
  );
}
