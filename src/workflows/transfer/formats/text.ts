import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";

/** A file as text, with every line ending in "\n". */
export interface Text {
  /** The start of the text, from which its format is told. `chunks` includes it. */
  head: string;
  chunks: AsyncIterable<string>;
  /** Further byte-order marks at the start, as a program adds that has not seen the first. They are no part of the text. */
  strayMarks: string;
  damage(text: string): string | undefined;
}

export interface Line {
  line: number;
  /** Undefined for a line past the limit, which is never held in memory. */
  text: string | undefined;
}

export const TOO_LONG = `The record is longer than ${LIMITS.importRecordChars} characters.`;

export async function openText(source: AsyncIterable<Uint8Array>, encoding = "utf-8"): Promise<Text> {
  const bytes = source[Symbol.asyncIterator]();
  const start: Uint8Array[] = [];
  for (let size = 0; size < LIMITS.importHeadBytes; ) {
    const next = await bytes.next();
    if (next.done) break;
    start.push(next.value);
    size += next.value.length;
  }
  const first = Buffer.concat(start);
  const decoder = new Decoder(getBOMEncoding(first) ?? encoding);
  const [, strayMarks = "", head = ""] = /^(\uFEFF*)(.*)$/s.exec(decoder.decode(first)) ?? [];

  async function* chunks(): AsyncGenerator<string> {
    yield head;
    for await (const chunk of { [Symbol.asyncIterator]: () => bytes }) yield decoder.decode(chunk);
    yield decoder.decode(undefined);
  }
  return { head, strayMarks, chunks: chunks(), damage: (text) => decoder.damage(text) };
}

class Decoder {
  readonly #lenient: InstanceType<typeof TextDecoder>;
  /** Dropped at the first invalid byte. Until then, a replacement character is the file's own. */
  #strict: InstanceType<typeof TextDecoder> | undefined;
  #afterReturn = false;

  constructor(encoding: string) {
    try {
      this.#lenient = new TextDecoder(encoding);
    } catch {
      throw new FleetmemError("invalid_input", `"${encoding}" is not an encoding.`, "Use a name such as windows-1252.");
    }
    this.#strict = new TextDecoder(encoding, { fatal: true });
  }

  decode(bytes: Uint8Array | undefined): string {
    const options = { stream: bytes !== undefined };
    try {
      this.#strict?.decode(bytes, options);
    } catch {
      this.#strict = undefined;
    }
    const text = this.#lenient.decode(bytes, options);
    if (text === "") return text;
    const rest = this.#afterReturn && text.startsWith("\n") ? text.slice(1) : text;
    this.#afterReturn = text.endsWith("\r");
    return rest.replace(/\r\n?/g, "\n");
  }

  damage(text: string): string | undefined {
    if (this.#strict || !text.includes("\uFFFD")) return undefined;
    const encoding = this.#lenient.encoding.toUpperCase();
    return `It is not ${encoding} text. Save the file as UTF-8, or name its encoding, as in --encoding windows-1252.`;
  }
}

/** The lines of a text, a chunk's worth at a time. */
export async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<Line[]> {
  let line = 0;
  let open: string | undefined = "";
  const extended = (more: string): string | undefined =>
    open === undefined || open.length + more.length > LIMITS.importRecordChars ? undefined : open + more;

  for await (const chunk of chunks) {
    const parts = chunk.split("\n");
    const unfinished = parts.pop() ?? "";
    yield parts.map((part) => {
      const text = extended(part);
      open = "";
      return { line: ++line, text };
    });
    open = extended(unfinished);
  }
  if (open !== "") yield [{ line: line + 1, text: open }];
}

export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
