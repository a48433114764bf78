import { isSkip, type Reading, type Skip } from "./entry.js";
import { JsonDocument } from "./json-document.js";
import { type JsonValue, parseJson } from "./json-value.js";
import { linesOf, TOO_LONG } from "./text.js";

/** Where a record of server-memory starts. Its quotes are bare, so it never stands inside a string. */
const GRAPH_RECORD = /(?=\{\s*"type"\s*:\s*"(?:entity|relation)")/;

/** The values of a JSON Lines file, a chunk's worth at a time. */
export async function* jsonLines(
  chunks: AsyncIterable<string>,
  reading: Reading,
  isGraph: boolean,
): AsyncGenerator<(JsonValue | Skip)[]> {
  for await (const lines of linesOf(chunks)) {
    yield lines.flatMap(({ line, text }) => {
      if (text === undefined) return { line, reason: TOO_LONG };
      // Trimming also drops the byte-order mark of a file that was appended to another.
      const trimmed = text.trim();
      if (/^(?:$|\/\/|#|```)/.test(trimmed)) return [];
      const whole = read(trimmed, line, reading);
      if (!isSkip(whole)) return whole;
      // Two writers at once leave a torn record with whole ones glued behind it.
      const pieces = isGraph ? trimmed.split(GRAPH_RECORD) : [];
      if (pieces.length < 2) return glued(trimmed, line, reading) ?? whole;
      return pieces.flatMap((piece) => glued(piece, line, reading) ?? read(piece, line, reading));
    });
  }
}

function read(text: string, line: number, reading: Reading): JsonValue | Skip {
  const reason = reading.damage(text);
  return reason ? { line, reason } : parseJson(text, line);
}

/** The records of a line that holds several, or one and the remains of another. */
function glued(text: string, line: number, reading: Reading): (JsonValue | Skip)[] | undefined {
  if (!text.startsWith("{")) return undefined;
  const document = new JsonDocument(reading, { enveloped: false, line });
  const [first, ...rest] = [...document.write(text), ...document.end()];
  return first && !isSkip(first) ? [first, ...rest] : undefined;
}
