import { DAY_MS } from "../../limits.js";

/** A stretch of time that a query names, in UTC so that every node reads it alike. `until` is not part of it. */
export interface Period {
  since: number;
  until: number;
  /** The words that named it. */
  phrase: string;
}

export interface Calendar {
  nowMs: number;
  /** When the newest record happened. "In June" is the last June that anything can have been said about. */
  newestMs(): number;
}

type Span = [since: number, until: number];
type Unit = "hour" | "day" | "week" | "month" | "year";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split(" ");
const NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split(" ");
const HOUR_MS = DAY_MS / 24;

const MONTH = `(${MONTHS.join("|")}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\\.?`;
const DAY = "([0-3]?\\d)(?:st|nd|rd|th)?";
const YEAR = "((?:19|20)\\d\\d)";
const UNIT = "(hour|day|week|month|year)";
const COUNT = `(\\d{1,3}|an?|${NUMBERS.join("|")})`;

const monthOf = (name = ""): number => MONTHS.findIndex((month) => month.startsWith(name));
const countOf = (word = ""): number => Number(word) || NUMBERS.indexOf(word) + 1 || 1;
const day = (year: number, month: number, date: number): Span => [
  Date.UTC(year, month, date),
  Date.UTC(year, month, date + 1),
];
const months = (year: number, month: number, count = 1): Span => [Date.UTC(year, month), Date.UTC(year, month + count)];

/** The calendar unit that lies `back` units before the one that holds `timeMs`. Weeks start on Monday. */
function unitBefore(timeMs: number, unit: Unit, back: number): Span {
  const time = new Date(timeMs);
  const [year, month, date] = [time.getUTCFullYear(), time.getUTCMonth(), time.getUTCDate()];
  if (unit === "year") return months(year - back, 0, 12);
  if (unit === "month") return months(year, month - back);
  if (unit === "day") return day(year, month, date - back);
  const monday = Date.UTC(year, month, date - ((time.getUTCDay() + 6) % 7));
  const [start, length] = unit === "week" ? [monday, 7 * DAY_MS] : [timeMs - (timeMs % HOUR_MS), HOUR_MS];
  return [start - back * length, start - (back - 1) * length];
}

/** The span in the year given, or else the latest one that has begun by `limitMs`. */
function inYear(year: string | undefined, limitMs: () => number, spanIn: (year: number) => Span): Span {
  if (year) return spanIn(Number(year));
  const limit = limitMs();
  const thisYear = new Date(limit).getUTCFullYear();
  return spanIn(spanIn(thisYear)[0] <= limit ? thisYear : thisYear - 1);
}

type Reading = (parts: (string | undefined)[], calendar: Calendar) => Span;

/** The most exact forms come first. A bare month or year needs a word before it: "may", "march" and 2048 are no dates. */
const FORMS: [pattern: string, reading: Reading][] = [
  [`${YEAR}[-/]([01]\\d)[-/]([0-3]\\d)(?:t[\\d:.]+z?)?`, ([y, m, d]) => day(Number(y), Number(m) - 1, Number(d))],
  [
    `${DAY}(?: of)? ${MONTH}(?:,? ${YEAR})?`,
    ([d, m, y], at) => inYear(y, at.newestMs, (year) => day(year, monthOf(m), Number(d))),
  ],
  [
    `${MONTH} ${DAY}(?:,? ${YEAR})?`,
    ([m, d, y], at) => inYear(y, at.newestMs, (year) => day(year, monthOf(m), Number(d))),
  ],
  [`${MONTH},?(?: of)? ${YEAR}`, ([m, y]) => months(Number(y), monthOf(m))],
  [`${YEAR}-(0[1-9]|1[0-2])`, ([y, m]) => months(Number(y), Number(m) - 1)],
  [`q([1-4])(?: of)? ${YEAR}`, ([q, y]) => months(Number(y), 3 * (Number(q) - 1), 3)],
  [
    `last ${MONTH}`,
    ([m], at) =>
      inYear(
        undefined,
        () => unitBefore(at.nowMs, "month", 1)[0],
        (year) => months(year, monthOf(m)),
      ),
  ],
  [
    `(?:in|during|of|from|this|early|late|mid)[ -]${MONTH}`,
    ([m], at) => inYear(undefined, at.newestMs, (year) => months(year, monthOf(m))),
  ],
  ["day before yesterday", (_, at) => unitBefore(at.nowMs, "day", 2)],
  ["yesterday|last night", (_, at) => unitBefore(at.nowMs, "day", 1)],
  ["today|tonight|this (?:morning|afternoon|evening)", (_, at) => unitBefore(at.nowMs, "day", 0)],
  [`${COUNT} ${UNIT}s? ago`, ([n, unit], at) => unitBefore(at.nowMs, unit as Unit, countOf(n))],
  [
    `(?:(?:last|past) ${COUNT}|past|in the last) ${UNIT}s?`,
    ([n, unit], at) => [unitBefore(at.nowMs, unit as Unit, countOf(n))[0], at.nowMs + 1],
  ],
  [`(this|last) ${UNIT}(?! of)`, ([which, unit], at) => unitBefore(at.nowMs, unit as Unit, which === "last" ? 1 : 0)],
  [
    `last (${WEEKDAYS.join("|")})`,
    ([name], at) =>
      unitBefore(at.nowMs, "day", ((new Date(at.nowMs).getUTCDay() + 12 - WEEKDAYS.indexOf(name ?? "")) % 7) + 1),
  ],
  [`(?:in|during|of|from|since) ${YEAR}`, ([y]) => months(Number(y), 0, 12)],
];

/** Most queries name no time, and should not pay for compiling the forms. */
const MAY_NAME_TIME =
  /\d|day|night|morning|noon|evening|hour|week|month|year|\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)/;
let patterns: RegExp[] | undefined;

export function periodIn(query: string, calendar: Calendar): Period | undefined {
  const text = query.toLowerCase().replace(/\s+/g, " ");
  if (!MAY_NAME_TIME.test(text)) return undefined;
  patterns ??= FORMS.map(([pattern]) => new RegExp(`(?<![\\w/.-])(?:${pattern})(?![\\w-])`));
  for (const [index, [, reading]] of FORMS.entries()) {
    const match = patterns[index]?.exec(text);
    if (!match) continue;
    const [since, until] = reading(match.slice(1), calendar);
    const isOpen = /\bsince $/.test(text.slice(0, match.index)) || match[0].startsWith("since");
    return { since, until: isOpen ? Math.max(until, calendar.nowMs + 1) : until, phrase: match[0] };
  }
  return undefined;
}
