import { type CalendarUnit, daySpan, MONTHS, monthSpan, type Span, unitBefore, WEEKDAYS } from "../../../calendar.js";

/** A stretch of time that a query names, in UTC so that every node reads it alike. `until` is not part of it. */
export interface Period {
  since: number;
  until: number;
  /** The words that named it. */
  phrase: string;
}

/** What a query's relative dates count from. */
export interface QueryTime {
  nowMs: number;
  /** When the newest record happened. "In June" is the last June that anything can have been said about. */
  newestMs(): number;
}

const NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split(" ");

/** "May" is a verb too. As a month it ends its phrase, or a number or a small joining word follows. */
const MAY = "may(?=$|[^ a-z]| [^a-z]| (?:of|and|or|about|for|to|in|on|at|with|when|that|before|after|last|this)\\b)";
const MONTH = `(${MONTHS.join("|").replace("may", MAY)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\\.?`;
const DAY = "([0-3]?\\d)(?:st|nd|rd|th)?";
const YEAR = "((?:19|20)\\d\\d)";
const UNIT = "(hour|day|week|month|year)";
const COUNT = `(\\d{1,3}|an?|${NUMBERS.join("|")})`;

const monthOf = (name = ""): number => MONTHS.findIndex((month) => month.startsWith(name));
const countOf = (word = ""): number => Number(word) || NUMBERS.indexOf(word) + 1 || 1;

/** The span in the year given, or else the latest one that has begun by `limitMs`. */
function inYear(year: string | undefined, limitMs: () => number, spanIn: (year: number) => Span): Span {
  if (year) return spanIn(Number(year));
  const limit = limitMs();
  const thisYear = new Date(limit).getUTCFullYear();
  return spanIn(spanIn(thisYear)[0] <= limit ? thisYear : thisYear - 1);
}

type SpanOf = (parts: (string | undefined)[], time: QueryTime) => Span;

/** The most exact forms come first. A bare month or year needs a word before it: "may", "march" and 2048 are no dates. */
const FORMS: [pattern: string, spanOf: SpanOf][] = [
  [`${YEAR}[-/]([01]\\d)[-/]([0-3]\\d)(?:t[\\d:.]+z?)?`, ([y, m, d]) => daySpan(Number(y), Number(m) - 1, Number(d))],
  [
    `${DAY}(?: of)? ${MONTH}(?:,? ${YEAR})?`,
    ([d, m, y], at) => inYear(y, at.newestMs, (year) => daySpan(year, monthOf(m), Number(d))),
  ],
  [
    `${MONTH} ${DAY}(?:,? ${YEAR})?`,
    ([m, d, y], at) => inYear(y, at.newestMs, (year) => daySpan(year, monthOf(m), Number(d))),
  ],
  [`${MONTH},?(?: of)? ${YEAR}`, ([m, y]) => monthSpan(Number(y), monthOf(m))],
  [`${YEAR}-(0[1-9]|1[0-2])`, ([y, m]) => monthSpan(Number(y), Number(m) - 1)],
  [`q([1-4])(?: of)? ${YEAR}`, ([q, y]) => monthSpan(Number(y), 3 * (Number(q) - 1), 3)],
  [
    `last ${MONTH}`,
    ([m], at) =>
      inYear(
        undefined,
        () => unitBefore(at.nowMs, "month", 1)[0],
        (year) => monthSpan(year, monthOf(m)),
      ),
  ],
  [
    `(?:in|during|of|from|since|this|early|late|mid)[ -]${MONTH}`,
    ([m], at) => inYear(undefined, at.newestMs, (year) => monthSpan(year, monthOf(m))),
  ],
  ["day before yesterday", (_, at) => unitBefore(at.nowMs, "day", 2)],
  ["yesterday|last night", (_, at) => unitBefore(at.nowMs, "day", 1)],
  ["today|tonight|this (?:morning|afternoon|evening)", (_, at) => unitBefore(at.nowMs, "day", 0)],
  [`${COUNT} ${UNIT}s? ago`, ([n, unit], at) => unitBefore(at.nowMs, unit as CalendarUnit, countOf(n))],
  [
    `(?:(?:last|past) ${COUNT}|past|in the last) ${UNIT}s?`,
    ([n, unit], at) => [unitBefore(at.nowMs, unit as CalendarUnit, countOf(n))[0], at.nowMs + 1],
  ],
  [
    `(this|last) ${UNIT}(?! of)`,
    ([which, unit], at) => unitBefore(at.nowMs, unit as CalendarUnit, which === "last" ? 1 : 0),
  ],
  [
    `(?:last|since) (${WEEKDAYS.join("|")})`,
    ([name], at) =>
      unitBefore(at.nowMs, "day", ((new Date(at.nowMs).getUTCDay() + 12 - WEEKDAYS.indexOf(name ?? "")) % 7) + 1),
  ],
  [`(?:in|during|of|from|since) ${YEAR}`, ([y]) => monthSpan(Number(y), 0, 12)],
];

/** Most queries name no time, and should not pay for compiling the forms. */
const MAY_NAME_TIME =
  /\d|day|night|morning|noon|evening|hour|week|month|year|\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)/;
/** "May 2 jobs run at once?" names no day. */
const MAY_BEFORE_COUNT =
  /(?<!\b(?:on|since|of|from|by|before|after|until|the) )\bmay(?= \d{1,2} (?:[a-z]+ )?[a-z]+s\b)/g;
let patterns: RegExp[] | undefined;

export function periodIn(query: string, time: QueryTime): Period | undefined {
  // Within a sentence the capital tells the month from the verb, as "May," does.
  const text = query
    .replace(/(?<=[a-z\d] )May(?= [a-z])/g, "May,")
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(MAY_BEFORE_COUNT, "might");
  if (!MAY_NAME_TIME.test(text)) return undefined;
  patterns ??= FORMS.map(([pattern]) => new RegExp(`(?<![\\w/.-])(?:${pattern})(?![\\w-])`));
  for (const [index, [, spanOf]] of FORMS.entries()) {
    const match = patterns[index]?.exec(text);
    if (!match) continue;
    const [since, until] = spanOf(match.slice(1), time);
    const isOpen = /\bsince $/.test(text.slice(0, match.index)) || match[0].startsWith("since");
    return { since, until: isOpen ? Math.max(until, time.nowMs + 1) : until, phrase: match[0] };
  }
  return undefined;
}
