import { isJsonObject } from "../../../json.js";
import { aiMemoryRecord, isAiMemory, linksBySource } from "./ai-memory.js";
import { ENGRAM_LIST, engramRecord, isEngram } from "./engram.js";
import { type Entry, type Fields, type ImportFormat, isSkip, type Reading, type Skip } from "./entry.js";
import { JsonDocument, RECORD_LIST } from "./json-document.js";
import { jsonLines } from "./json-lines.js";
import { type JsonValue, parseJson } from "./json-value.js";
import { isMem0, mem0Record, mem0Warning } from "./mem0.js";
import { isExported, ownFieldName, ownRecord, withText } from "./own-record.js";
import { isServerMemory, serverMemoryRecord } from "./server-memory.js";
import type { Text } from "./text.js";
import type { TranscriptFormat } from "./transcript-formats.js";

export type JsonFormat = Exclude<ImportFormat, "csv" | "markdown" | TranscriptFormat>;

const LEADING_COMMENTS = /^(?:\s*(?:\/\/|#|```).*\n)*\s*/;

/** Reads the formats that are JSON records. Unless one is named, the first record with a known shape tells which. */
export async function* readJson(text: Text, named: JsonFormat | undefined, reading: Reading): AsyncGenerator<Entry> {
  const { textColumns } = reading;
  let format = named ?? (textColumns.length > 0 ? "jsonl" : isEngram(text.head) ? "engram" : undefined);
  const list =
    format === "engram" && ENGRAM_LIST.test(text.head) && !/^\s*\[/.test(text.head) ? ENGRAM_LIST : undefined;
  const layout = list ? "envelope" : layoutOf(text.head);
  const document = new JsonDocument(reading, { enveloped: layout === "envelope", line: 1, list });
  const isGraph = named ? named === "server-memory" : /"(entityType|relationType)"\s*:/.test(text.head);
  const values = layout === "lines" ? jsonLines(text.chunks, reading, isGraph) : valuesOf(text.chunks, document);

  let count = 0;
  // ai-memory may list its links after its memories.
  const awaitingLinks: { record: Fields; line: number }[] = [];
  for await (const chunk of values) {
    for (const found of chunk) {
      count++;
      if (isSkip(found)) {
        yield found;
        continue;
      }
      const { value: record, line } = found;
      if (!isJsonObject(record)) {
        yield { line, reason: "It is not a JSON object." };
        continue;
      }
      format ??= formatOf(record);
      if (format === "server-memory") yield* serverMemoryRecord(record, line);
      else if (format === "mem0") yield mem0Record(record, line);
      else if (format === "engram") yield* engramRecord(record, line);
      else if (format !== "ai-memory") yield ownRecord(withText(record, textColumns), line);
      else if (layout === "envelope") awaitingLinks.push({ record, line });
      else yield aiMemoryRecord(record, line, new Map());
    }
  }

  const links = linksBySource(document.envelope);
  for (const { record, line } of awaitingLinks) yield aiMemoryRecord(record, line, links);
  const warning = format === "mem0" ? mem0Warning(count, document.envelope) : undefined;
  if (warning) reading.warn(warning);
}

async function* valuesOf(chunks: AsyncIterable<string>, document: JsonDocument): AsyncGenerator<(JsonValue | Skip)[]> {
  for await (const chunk of chunks) yield document.write(chunk);
  yield document.end();
}

function formatOf(record: Fields): JsonFormat | undefined {
  if (isExported(record) || Object.keys(record).some((name) => ownFieldName(name) === "text")) return "jsonl";
  if (isServerMemory(record)) return "server-memory";
  if (isMem0(record)) return "mem0";
  return isAiMemory(record) ? "ai-memory" : undefined;
}

/** One record a line; records in an array or spread over lines; or records in a list inside one object. */
function layoutOf(head: string): "lines" | "document" | "envelope" {
  const start = head.replace(LEADING_COMMENTS, "");
  const [firstLine = "", secondLine = ""] = start.split("\n", 2);
  const whole = parseJson(firstLine, 1);
  if (start.startsWith("[")) {
    const opensArray = isSkip(whole) && /^\[\s*($|\{|\/\/)/.test(firstLine);
    return opensArray || !/^[^\n]*\n\s*\{/.test(start) ? "document" : "lines";
  }
  if (!start.startsWith("{") || (!isSkip(whole) && isJsonObject(whole.value) && formatOf(whole.value))) return "lines";

  const list = RECORD_LIST.exec(start);
  // A list that comes after a record's own fields belongs to that record.
  if (list && !/"(text|memory|content|observations)"\s*:/i.test(start.slice(0, list.index))) return "envelope";
  // ai-memory sorts its fields, so a long list of links can push its memories out of the head.
  if (/^\{[^{]*"links"\s*:\s*\[\s*\{/.test(start) && /"exported_at"\s*:/.test(start)) return "envelope";
  return isSkip(whole) && /^\s*("|\/\/)/.test(secondLine) ? "document" : "lines";
}
