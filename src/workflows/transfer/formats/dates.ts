import { offsetMs, utcTime } from "../../../calendar.js";
import { isoTime } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { DAY_MS, LIMITS } from "../../../limits.js";
import { normalized } from "../../../unicode.js";
import { type Draft, type Entry, isSkip, quoted } from "./entry.js";

export type DateOrder = "dmy" | "mdy";

export interface DateOptions {
  dateOrder?: DateOrder | undefined;
  /** The IANA zone of times that have no offset. Never the machine's own: a file means the same everywhere. */
  timezone?: string | undefined;
}

const TIME_FIELDS = ["at", "expiresAt"] as const;
const ISO =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$/i;
const YEAR_FIRST = /^(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d)日?[T,. ]*(.*)$/;
const YEAR_LAST = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])[T, ]*(.*)$/;
const COMPACT = /^((?:19|20)\d\d)(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)(Z|[+-]\d{4})?)?$/;
/** Spreadsheets count days from 30 December 1899. */
const SERIAL_OF_EPOCH = 25569;

/** Thrown for 01/02/2024 while nothing says which comes first. */
class OrderUnknown extends Error {}
class NotADate extends Error {}

/** Reads the dates of one file, however they are spelled, and never guesses between day and month. */
export class Dates {
  #order: DateOrder | undefined;
  readonly #orderGiven: boolean;
  readonly #zone: Intl.DateTimeFormat | undefined;
  readonly #warn: (message: string) => void;
  #chrono: typeof import("chrono-node/en") | undefined;
  #last: { value: unknown; time: string } | undefined;

  constructor(options: DateOptions, warn: (message: string) => void) {
    this.#order = options.dateOrder;
    this.#orderGiven = options.dateOrder !== undefined;
    this.#zone = options.timezone === undefined ? undefined : zoneNamed(options.timezone);
    this.#warn = warn;
  }

  /** Turns the times of drafts into ISO 8601 UTC. An ambiguous one waits for a later date that shows the order. */
  async *normalise(entries: AsyncIterable<Entry>): AsyncGenerator<Entry> {
    let waiting: Entry[] = [];
    let waitingChars = 0;
    for await (const entry of entries) {
      if (!this.#chrono && !isSkip(entry) && needsWords(entry)) this.#chrono = await import("chrono-node/en");
      const dated = this.#withIsoTimes(entry);
      if (waiting.length === 0 && dated) {
        yield dated;
        continue;
      }
      waiting.push(entry);
      waitingChars += isSkip(entry) ? 0 : String(entry.fields.text).length;
      if (this.#order || waiting.length >= LIMITS.importLookaheadRecords || waitingChars > LIMITS.importRecordChars) {
        yield* waiting.map((held) => this.#withIsoTimes(held) ?? ambiguous(held as Draft));
        waiting = [];
        waitingChars = 0;
      }
    }
    yield* waiting.map((held) => this.#withIsoTimes(held) ?? ambiguous(held as Draft));
  }

  /** Undefined while the order of day and month is unknown. */
  #withIsoTimes(entry: Entry): Entry | undefined {
    if (isSkip(entry)) return entry;
    for (const field of TIME_FIELDS) {
      const value = entry.fields[field];
      if (value === undefined) continue;
      try {
        if (this.#last?.value !== value) this.#last = { value, time: isoTime(this.#parse(value)) };
        entry.fields[field] = this.#last.time;
      } catch (error) {
        if (error instanceof OrderUnknown) return undefined;
        if (entry.datedBy !== undefined) {
          this.#warn(`${quoted(value)} in ${entry.datedBy} is not a date, so its memories are dated now.`);
          entry.fields = { ...entry.fields, at: undefined, meta: { date: value, ...(entry.fields.meta as object) } };
          continue;
        }
        const advice = (error instanceof NotADate && error.message) || "Write it like 2024-01-31T09:30:00Z.";
        return { line: entry.line, reason: `"${field}" is ${quoted(value)}, which is not a date. ${advice}` };
      }
    }
    return entry;
  }

  #parse(value: unknown): number {
    if (typeof value !== "string" && typeof value !== "number") throw new NotADate();
    const iso = ISO.exec(String(value));
    if (iso) return this.#fromDigits(iso);
    const text = normalized(String(value), "NFKC").replace(/\s+/g, " ").trim();
    if (text.length > LIMITS.nameChars) throw new NotADate();
    const digits = ISO.exec(text) ?? COMPACT.exec(text)?.toSpliced(7, 0, "");
    if (digits) return this.#fromDigits(digits);
    if (/^\d+([.,]\d+)?$/.test(text)) return this.#fromNumber(Number(text.replace(",", ".")));
    return this.#fromWords(this.#withIsoDay(text));
  }

  #fromDigits(match: (string | undefined)[]): number {
    const [, year, month, day, hour, minute, second, fraction, offset] = match;
    const parts = [year, month, day, hour, minute, second].map((part) => Number(part ?? 0));
    const wallMs = valid(utcTime(parts)) + Number((fraction ?? "").padEnd(3, "0").slice(0, 3));
    return offset ? wallMs - valid(offsetMs(offset)) : this.#inZone(wallMs, hour !== undefined);
  }

  #fromNumber(count: number): number {
    if (count >= 20_000 && count < 80_000) {
      this.#warn("Dates that are five-digit numbers were read as a spreadsheet's days since 1900.");
      return this.#inZone(Math.round(((count - SERIAL_OF_EPOCH) * DAY_MS) / 1000) * 1000, !Number.isInteger(count));
    }
    // Seconds, milliseconds, microseconds and nanoseconds since 1970 do not overlap between 1973 and 2100.
    const time = [1e3, 1, 1e-3, 1e-6].map((unit) => count * unit).find((ms) => ms >= 1e11 && ms < 4.1e12);
    if (time === undefined) throw new NotADate();
    return Math.round(time);
  }

  /** Rewrites a day in digits as year-month-day, so that the library has no order to guess. */
  #withIsoDay(text: string): string {
    const isoDay = (parts: number[], rest = ""): string =>
      `${isoTime(valid(utcTime(parts))).slice(0, 10)} ${rest}`.trim();
    const yearFirst = YEAR_FIRST.exec(text);
    if (yearFirst) return isoDay(yearFirst.slice(1, 4).map(Number), yearFirst[4]);
    const yearLast = YEAR_LAST.exec(text);
    if (!yearLast) {
      if (!/[a-z]{3}/i.test(text) || /\d[/.]\d+[/.]\d|\d-\d+-\d/.test(text)) throw new NotADate();
      return text;
    }
    const [, one, separator, two, digits = "", rest] = yearLast;
    if (digits.length === 2 && separator === "-") throw new NotADate("Write the year with four digits.");
    const year = digits.length === 4 ? Number(digits) : Number(digits) + (Number(digits) < 70 ? 2000 : 1900);
    const [first, second] = [Number(one), Number(two)];
    return isoDay(this.#dayIsFirst(first, second, separator) ? [year, second, first] : [year, first, second], rest);
  }

  #dayIsFirst(first: number, second: number, separator: string | undefined): boolean {
    if (first === second || (first > 12 && second > 12)) return true;
    const shown = first > 12 ? "dmy" : second > 12 ? "mdy" : undefined;
    if (shown && this.#order && shown !== this.#order) {
      const source = this.#orderGiven ? "--date-order puts" : "Earlier dates in the file put";
      throw new NotADate(`${source} the ${this.#order === "dmy" ? "day" : "month"} first.`);
    }
    this.#order ??= shown;
    // No country writes month.day.year.
    if (!this.#order && separator !== ".") throw new OrderUnknown();
    return this.#order !== "mdy";
  }

  #fromWords(text: string): number {
    const iso = ISO.exec(text);
    if (iso) return this.#fromDigits(iso);
    const plain = text.replace(/^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /i, "").replace(/ \([a-z ]+\)$/i, "");
    const [found] = this.#chrono?.strict.parse(plain, { instant: new Date(0), timezone: 0 }) ?? [];
    // "2 days ago" means something else on each run, and "May 2024" names no day.
    if (!found || found.end || found.text !== plain || found.tags().has("result/relativeDate")) throw new NotADate();
    const { start } = found;
    if (!start.isCertain("year") || !start.isCertain("month") || !start.isCertain("day")) throw new NotADate();
    if (start.isCertain("timezoneOffset")) return start.date().getTime();
    const timed = start.isCertain("hour");
    const units = ["year", "month", "day", "hour", "minute", "second"] as const;
    return this.#inZone(valid(utcTime(units.slice(0, timed ? 6 : 3).map((unit) => start.get(unit) ?? 0))), timed);
  }

  /** `wallMs` is what the clock on the wall showed, read as UTC. */
  #inZone(wallMs: number, timed: boolean): number {
    const zone = this.#zone;
    if (!zone) {
      if (timed) this.#warn("Times without an offset were read as UTC. --timezone names another zone.");
      return wallMs;
    }
    const offsetAt = (epochMs: number): number => offsetMs(zone.format(epochMs).split("GMT")[1] ?? "");
    return wallMs - offsetAt(wallMs - offsetAt(wallMs));
  }
}

function needsWords(draft: Draft): boolean {
  return TIME_FIELDS.some((field) => typeof draft.fields[field] === "string" && !ISO.test(draft.fields[field]));
}

function ambiguous({ line, fields }: Draft): Entry {
  const value = TIME_FIELDS.map((field) => fields[field]).find((time) => time && !ISO.test(String(time)));
  return {
    line,
    reason: `The date ${quoted(value)} may have the day or the month first. Pass --date-order dmy or --date-order mdy.`,
  };
}

function valid(ms: number): number {
  if (Number.isNaN(ms)) throw new NotADate();
  return ms;
}

function zoneNamed(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    throw new FleetmemError("invalid_input", `"${timeZone}" is not a time zone.`, "Use a name such as Europe/Berlin.");
  }
}
