import { isJsonObject } from "../../../json.js";
import { LIMITS } from "../../../limits.js";
import { type Fields, isSkip, type Reading, type Skip } from "./entry.js";
import { type JsonValue, parseJson } from "./json-value.js";
import { TOO_LONG } from "./text.js";

/** The lists in which an envelope keeps its records. */
export const RECORD_LIST = /"(?:results|memories|records|entities|relations)"\s*:\s*\[/;

/**
 * Cuts the records out of a JSON text of any size: the items of an array, the items of an envelope's list, or objects
 * one after another. A streaming parser would stop at the first bad record and know no line numbers.
 */
export class JsonDocument {
  /** The fields around the records, such as mem0's `next`. Complete after `end`. */
  envelope: Fields = {};

  readonly #reading: Reading;
  readonly #enveloped: boolean;
  readonly #atList: RegExp;
  #line: number;
  #state: "between" | "string" | "escape" | "comment" = "between";
  #previous = "";
  #depth = 0;
  /** The depth at which records stand; -1 in the parts of an envelope that hold none. */
  #recordDepth = 0;
  #record: { line: number; text: string | undefined } | undefined;
  /** The envelope with its lists of records left empty. */
  #around: string | undefined;
  /** The envelope's text since its last field or list began, which tells whether a list holds records. */
  #field = "";

  constructor(reading: Reading, options: { enveloped: boolean; line: number; list?: RegExp | undefined }) {
    this.#atList = new RegExp(`${(options.list ?? RECORD_LIST).source}$`);
    this.#reading = reading;
    this.#enveloped = options.enveloped;
    this.#line = options.line;
  }

  write(chunk: string): (JsonValue | Skip)[] {
    const found: (JsonValue | Skip)[] = [];
    let start = 0;
    const finish = (end: number): void => {
      this.#extend(chunk.slice(start, end));
      found.push(this.#finished());
    };

    for (let at = 0; at < chunk.length; at++) {
      const char = chunk.charAt(at);
      if (!this.#isSyntax(char)) continue;
      const closes = char === "}" || char === "]";

      if (this.#record) {
        const atRecordLevel = this.#depth === this.#recordDepth;
        // Whatever is not an object or an array runs to the next comma, or to the end of its list.
        if (atRecordLevel && (char === "," || char === "{" || (closes && this.#depth > 0))) finish(at);
        else {
          if (char === "{" || char === "[") this.#depth++;
          else if (closes && !atRecordLevel && --this.#depth === this.#recordDepth) finish(at + 1);
          continue;
        }
      }

      if (this.#recordDepth < 0) this.#inEnvelope(char, closes, found);
      else if (closes && this.#depth > 0) this.#leaveList();
      else if (this.#depth === 0 && char === "[") this.#depth = this.#recordDepth = 1;
      else if (this.#depth === 0 && char === "{" && this.#enveloped) this.#enterEnvelope();
      else if (/[^\s,/`]/.test(char)) {
        this.#record = { line: this.#line, text: "" };
        start = at;
        if (char === "{" || char === "[") this.#depth++;
      }
    }
    if (this.#record) this.#extend(chunk.slice(start));
    return found;
  }

  end(): (JsonValue | Skip)[] {
    if (this.#depth === 0) return this.#record ? [this.#finished()] : [];
    const line = this.#record?.line ?? this.#line;
    return [{ line, reason: "The JSON is cut short, or a bracket is never closed. Nothing from here on was read." }];
  }

  /** Follows strings, comments and lines. True for a character outside the first two, or the quote that opens a string. */
  #isSyntax(char: string): boolean {
    const state = this.#state;
    if (char === "\n") {
      this.#line++;
      // No string spans lines, so a lost quote spoils one record and not the rest.
      this.#state = "between";
    } else if (state === "string") this.#state = char === '"' ? "between" : char === "\\" ? "escape" : "string";
    else if (state === "escape") this.#state = "string";
    else if (state === "between") {
      if (char === '"') this.#state = "string";
      // JSON copied from a chat or a page stands between Markdown's fences.
      else if ((char === "/" || char === "`") && this.#previous === char) this.#state = "comment";
    }
    this.#previous = char;
    if (this.#recordDepth < 0) this.#keepAround(char, state === "between" && char === ",");
    return state === "between";
  }

  #keepAround(char: string, endsField: boolean): void {
    if (this.#around === undefined || this.#around.length > LIMITS.importRecordChars) return;
    this.#around += char;
    this.#field = endsField ? "" : this.#field + char;
  }

  #enterEnvelope(): void {
    this.#depth = 1;
    this.#recordDepth = -1;
    this.#around = "{";
  }

  #inEnvelope(char: string, closes: boolean, found: (JsonValue | Skip)[]): void {
    if (char === "{" || char === "[") this.#depth++;
    if (char === "[") {
      if (this.#depth === 2 && this.#atList.test(this.#field)) this.#recordDepth = 2;
      this.#field = "";
    }
    if (!closes || --this.#depth > 0) return;
    const envelope = parseJson(this.#around ?? "", this.#line);
    if (isSkip(envelope))
      found.push({ line: this.#line, reason: "The JSON around the records is damaged or too long." });
    else if (isJsonObject(envelope.value)) this.envelope = envelope.value;
    this.#around = undefined;
    this.#recordDepth = 0;
  }

  #leaveList(): void {
    this.#depth--;
    this.#recordDepth = this.#around === undefined ? 0 : -1;
    if (this.#around !== undefined) this.#around += "]";
  }

  #extend(more: string): void {
    const record = this.#record;
    if (record?.text === undefined) return;
    record.text = record.text.length + more.length > LIMITS.importRecordChars ? undefined : record.text + more;
  }

  #finished(): JsonValue | Skip {
    const { line, text } = this.#record ?? { line: this.#line };
    this.#record = undefined;
    if (text === undefined) return { line, reason: TOO_LONG };
    const reason = this.#reading.damage(text);
    return reason ? { line, reason } : parseJson(text, line);
  }
}
