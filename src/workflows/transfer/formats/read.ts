import { extname } from "node:path";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { type DateOptions, Dates } from "./dates.js";
import type { Entry, ImportFormat, Reading } from "./entry.js";
import type { NoteFile } from "./markdown.js";
import { openText, type Text } from "./text.js";
import { isTranscriptFormat, type TranscriptFormat, transcriptFormatOf } from "./transcript-formats.js";

export interface ReadOptions extends DateOptions {
  format?: ImportFormat | undefined;
  /** For a file with no byte-order mark. The default is UTF-8. */
  encoding?: string | undefined;
  /** The columns of a table, or the fields of JSON, that make up each text. */
  textColumns?: readonly string[] | undefined;
}

type Syntax = "json" | "csv" | "markdown";

export const EXTENSIONS: Record<Syntax, string[]> = {
  json: [".jsonl", ".ndjson", ".json"],
  csv: [".csv", ".tsv"],
  markdown: [".md", ".markdown", ".mdx", ".mdc"],
};

export function syntaxOf(format: ImportFormat): Syntax {
  return format === "csv" || format === "markdown" ? format : "json";
}

/** The entries of one file in any format. A reader's code is loaded only when a file needs it. */
export async function* readEntries(
  bytes: AsyncIterable<Uint8Array>,
  file: NoteFile & { path: string | undefined },
  options: ReadOptions,
  warn: (message: string) => void,
): AsyncGenerator<Entry> {
  const dates = new Dates(options, warn);
  const text = await openText(bytes, options.encoding);
  if (text.head.trim() === "" && text.head.length < LIMITS.importHeadBytes / 4) return;
  refuseBinary(text.head);
  const { format = transcriptFormatOf(text.head), textColumns = [] } = options;
  const reading = { warn, damage: text.damage, nowMs: Date.now(), textColumns };
  if (isTranscriptFormat(format))
    yield* (await import("./transcript.js")).readTranscript(text, format, file.path, reading);
  else yield* dates.normalise(await entriesOf(text, file, format, reading));
}

async function entriesOf(
  text: Text,
  file: NoteFile,
  format: Exclude<ImportFormat, TranscriptFormat> | undefined,
  reading: Reading,
): Promise<AsyncIterable<Entry>> {
  const chosen = format ?? (await tellSyntax(text.head, file.name, reading.textColumns));
  if (chosen === "csv") return (await import("./csv.js")).readCsv(text, reading);
  if (chosen === "markdown") return (await import("./markdown.js")).readMarkdown(text, file, reading);
  return (await import("./json.js")).readJson(text, chosen === "json" ? undefined : chosen, reading);
}

/** The content decides where it is plain, and the file's extension where it is not. */
async function tellSyntax(head: string, name: string | undefined, textColumns: readonly string[]): Promise<Syntax> {
  if (/^\s*(\[\s*)?\{\s*"/.test(head)) return "json";
  const extension = extname(name ?? "").toLowerCase();
  if (EXTENSIONS.markdown.includes(extension) || /^\s*---\n/.test(head)) return "markdown";

  const lines = head.split("\n", LIMITS.importTitleLines);
  const isFenced = lines.some((line) => /^(```|~~~)/.test(line));
  if (!isFenced && lines.some((line) => /^\s*\[?\{\s*("|$)/.test(line))) {
    if (!EXTENSIONS.csv.includes(extension)) return "json";
  }
  const header = (await import("./csv-header.js")).findCsvHeader(head, textColumns);
  if (EXTENSIONS.csv.includes(extension) || (header && (header.known > 1 || header.line === 1))) return "csv";
  if (EXTENSIONS.json.includes(extension) || /^\s*[[{]\s*[\]}]/.test(head)) return "json";
  if (isFenced || lines.some((line) => /^(#{1,6}|\s*[-*+]|\d+\.)\s\S/.test(line))) return "markdown";
  throw new FleetmemError(
    "invalid_input",
    'The format is not clear: this is not JSON, a table with a "text" column, or Markdown with headings or bullets.',
    "Name it with --format, or a table's column with --text-column. With --format markdown, each paragraph of plain text becomes a memory.",
  );
}

function refuseBinary(head: string): void {
  const refusal = (what: string, hint: string): FleetmemError =>
    new FleetmemError("invalid_input", `This is ${what}, not text.`, hint);
  if (head.startsWith("PK\x03\x04")) throw refusal("a workbook or a zip archive", "Save it as CSV, or unpack it.");
  if (head.startsWith("SQLite format 3\0")) throw refusal("a SQLite database", "Export from its program first.");
  // A crash can leave a run of zeros in a good file, so only the first line counts.
  if (/^[^\n{"]{0,64}\0/.test(head) || /^.\0.\0/.test(head)) {
    throw refusal("binary data", "Unpack it if it is compressed. For UTF-16 text, pass --encoding utf-16le.");
  }
}
