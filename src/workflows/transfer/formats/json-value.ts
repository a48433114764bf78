import { messageOf } from "../../../errors.js";
import type { Skip } from "./entry.js";

export interface JsonValue {
  line: number;
  value: unknown;
}

const LONG_INTEGER = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
const STRING_OR_EXTRA =
  /("[^"\\\n]*(?:\\.[^"\\\n]*)*"?)|(\bNaN\b|-?\bInfinity\b)|\/\/.*|,(?=\s*(?:\/\/[^\n]*(?:\n\s*|$))*(?:[}\]]|$))/g;

/** One JSON value, also with the comments and trailing commas that people leave in a file they have edited. */
export function parseJson(text: string, line: number): JsonValue | Skip {
  try {
    return { line, value: exactly(text) };
  } catch (error) {
    try {
      return { line, value: exactly(text.replace(STRING_OR_EXTRA, repaired)) };
    } catch {
      // V8 quotes the text, which may hold a credential.
      return { line, reason: `It is not valid JSON: ${messageOf(error).replace(/, (\.{3})?".*| in JSON/s, "")}.` };
    }
  }
}

/** Python writes NaN for a missing number. It becomes null, as JavaScript writes it. */
function repaired(_: string, string: string | undefined, notFinite: string | undefined): string {
  return string ?? (notFinite ? "null" : "");
}

/** An integer that a double would round, such as a chat message's id, is kept as a string of its digits. */
function exactly(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!LONG_INTEGER.test(text)) return value;
  const rounds = (token: string): boolean => /^-?\d{16,}$/.test(token) && String(Number(token)) !== token;
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (rounds(token) ? `"${token}"` : token)));
}
