import { parse } from "yaml";
import { isJsonObject } from "../records/content.js";
import type { Fields } from "./entry.js";
import { countLineEnds } from "./text.js";

const FRONT_MATTER = /^\n*---[ \t]*\n((?:[^\n]*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)/;
const PAIR = /^([\p{L}_][\p{L}\d_ -]*):(?:[ \t]|$)/u;

/** The check for repeated keys takes quadratic time. */
const YAML_OPTIONS = { logLevel: "error", uniqueKeys: false } as const;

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
  const fields = parsedYaml(yaml);
  return {
    fields: fields ?? lineByLine(rows),
    valid: fields !== undefined,
    body: text.slice(block.length),
    linesAbove: countLineEnds(block),
  };
}

function parsedYaml(yaml: string): Fields | undefined {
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
