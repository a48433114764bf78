import { closeSync, openSync, readSync, statSync } from "node:fs";
import { parseJsonOr } from "../../../json.js";
import { withoutInjected } from "../frame.js";
import type { Turn } from "../turn.js";
import { entryOf, type TranscriptFormat } from "./entries.js";

export interface RecordedTurn extends Turn {
  files: string[];
  tools: string[];
  atMs: number | undefined;
}

const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

/** The file's lines, last first, as far back as `maxBytes`. */
function* linesBackwards(file: string, size: number, maxBytes: number): Generator<string> {
  const descriptor = openSync(file, "r");
  try {
    let pieces: Buffer[] = [];
    for (let end = size; end > 0 && size - end < maxBytes; end -= CHUNK_BYTES) {
      let chunk = Buffer.alloc(Math.min(CHUNK_BYTES, end));
      readSync(descriptor, chunk, 0, chunk.length, end - chunk.length);
      for (let at = chunk.lastIndexOf(NEWLINE); at >= 0; at = chunk.lastIndexOf(NEWLINE)) {
        yield Buffer.concat([chunk.subarray(at + 1), ...pieces]).toString();
        [chunk, pieces] = [chunk.subarray(0, at), []];
      }
      pieces.unshift(chunk);
    }
    if (size <= maxBytes) yield new TextDecoder().decode(Buffer.concat(pieces));
  } finally {
    closeSync(descriptor);
  }
}

/** What the end of a transcript says of its last turn. `asked` is empty if the prompt lies further back. */
export function lastTurnIn(file: string, format: TranscriptFormat, maxBytes: number): RecordedTurn | undefined {
  const found = statSync(file, { throwIfNoEntry: false });
  if (!found?.isFile()) return undefined;
  const turn: RecordedTurn = { asked: "", answered: "", files: [], tools: [], atMs: undefined };
  for (const line of linesBackwards(file, found.size, maxBytes)) {
    const { asked = "", answered = "", tools = [], at = "", branch } = entryOf(format, parseJsonOr(line));
    turn.answered ||= answered;
    turn.branch ||= branch;
    turn.tools.push(...tools.map(({ name }) => name));
    turn.files.unshift(...tools.flatMap(({ files }) => files));
    turn.asked = withoutInjected(asked);
    if (turn.asked !== "") return { ...turn, atMs: Date.parse(at) || undefined };
  }
  return turn;
}
