import { stringify } from "yaml";
import { LIMITS } from "../../../limits.js";
import type { Entry, Fields, Reading } from "./entry.js";
import { splitFrontMatter } from "./front-matter.js";
import { ownRecord } from "./own-record.js";
import { linesOf, type Text, TOO_LONG } from "./text.js";

// An exported record is a page: its fields as front matter, which opens with the format's version, then its text.
// Pages may follow each other in one stream, so a text that would not read back as it is goes in the front matter.
const VERSION = 1;
const VERSION_LINE = /^fleetmem: \d+[ \t]*$/;
const UNSAFE_BODY = /^fleetmem: \d|[^\P{Cc}\n\t]|\p{Cs}/mu;

export function isExportedMarkdown(head: string): boolean {
  const [rule = "", version = ""] = head.trimStart().split("\n", 2);
  return rule.trimEnd() === "---" && VERSION_LINE.test(version);
}

function textField(record: Fields): "decision" | "text" {
  return record.kind === "decision" ? "decision" : "text";
}

export function markdownPage(record: Fields): string {
  const { [textField(record)]: text, ...others } = record;
  const body = typeof text === "string" ? text.trim() : "";
  const finalNewline = text === `${body}\n`;
  const fits = body !== "" && (text === body || finalNewline) && !UNSAFE_BODY.test(body);
  const fields = fits ? { ...others, ...(finalNewline && { finalNewline }) } : record;
  const yaml = stringify(
    { fleetmem: VERSION, ...fields },
    { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true },
  );
  return `---\n${yaml}---\n${fits ? `\n${body}\n` : ""}`;
}

export async function* readExportedMarkdown(text: Text, reading: Reading): AsyncGenerator<Entry> {
  let page: string[] = [];
  let chars = 0;
  let start = 0;
  const finished = (): Entry =>
    chars > LIMITS.importRecordChars ? { line: start, reason: TOO_LONG } : recordOf(page.join("\n"), start, reading);

  for await (const lines of linesOf(text.chunks)) {
    for (const { line, text: row } of lines) {
      if (row !== undefined && VERSION_LINE.test(row) && page.at(-1)?.trimEnd() === "---") {
        page.pop();
        if (start > 0) yield finished();
        [page, chars, start] = [["---"], 0, line - 1];
      }
      chars += row?.length ?? Number.POSITIVE_INFINITY;
      if (chars > LIMITS.importRecordChars) page = [];
      page.push(row ?? "");
    }
  }
  yield finished();
}

function recordOf(source: string, line: number, reading: Reading): Entry {
  const { fields, valid, body } = splitFrontMatter(`${source}\n`);
  const { fleetmem, finalNewline, ...record } = fields;
  const damage = reading.damage(source);
  if (damage) return { line, reason: damage };
  if (!valid || fleetmem === undefined) return { line, reason: "Its front matter is not valid YAML." };
  if (fleetmem !== VERSION) return { line, reason: "A newer fleetmem exported it. Upgrade, then import it again." };
  if (body.trim() !== "") record[textField(record)] = body.trim() + (finalNewline ? "\n" : "");
  return ownRecord(record, line);
}
