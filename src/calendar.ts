import { DAY_MS } from "./limits.js";

// The calendar, in UTC. As with `Date`, a time that does not exist is NaN. Which spellings of a time are accepted is
// up to each reader: call/times.ts for inputs, the import's dates.ts for files, and recall's period.ts for queries.

export const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
export const WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split(" ");
export const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS, w: 7 * DAY_MS, y: 365 * DAY_MS } as const;

/** `until` is not part of it. */
export type Span = [since: number, until: number];
export type CalendarUnit = "hour" | "day" | "week" | "month" | "year";

/** From year to second, as they are written: January is 1. `Date.UTC` would roll 30 February over into March. */
export function utcTime([year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0]: readonly number[]): number {
  const date = new Date(Date.UTC(2000, 0, 1, hour, minute, second));
  date.setUTCFullYear(year, month - 1, day);
  return date.getUTCMonth() !== month - 1 || hour > 23 || minute > 59 || second > 59 ? Number.NaN : date.getTime();
}

/** How far "+01", "+0100" or "+01:00" is ahead of UTC. Anything else, such as "Z", is UTC itself. */
export function offsetMs(offset: string): number {
  const [, sign, hours = "0", minutes = "0"] = /^([+-])(\d\d):?(\d\d)?/.exec(offset) ?? [];
  if (Number(hours) > 23 || Number(minutes) > 59) return Number.NaN;
  return (sign === "-" ? -1 : 1) * (Number(hours) * UNIT_MS.h + Number(minutes) * UNIT_MS.m);
}

/** `month` is an index into `MONTHS`. A day or a month out of range rolls over, so that callers can count back. */
export function daySpan(year: number, month: number, day: number): Span {
  return [Date.UTC(year, month, day), Date.UTC(year, month, day + 1)];
}

export function monthSpan(year: number, month: number, months = 1): Span {
  return [Date.UTC(year, month), Date.UTC(year, month + months)];
}

/** The calendar unit that lies `back` units before the one that holds `timeMs`. Weeks start on Monday. */
export function unitBefore(timeMs: number, unit: CalendarUnit, back: number): Span {
  const time = new Date(timeMs);
  const [year, month, day] = [time.getUTCFullYear(), time.getUTCMonth(), time.getUTCDate()];
  if (unit === "year") return monthSpan(year - back, 0, 12);
  if (unit === "month") return monthSpan(year, month - back);
  if (unit === "day") return daySpan(year, month, day - back);
  const monday = Date.UTC(year, month, day - ((time.getUTCDay() + 6) % 7));
  const [start, length] = unit === "week" ? [monday, UNIT_MS.w] : [timeMs - (timeMs % UNIT_MS.h), UNIT_MS.h];
  return [start - back * length, start - (back - 1) * length];
}

/** A rough length of time, for people and models. */
export function formatAge(seconds: number): string {
  const unit = (["d", "h", "m"] as const).find((name) => seconds >= 2 * (UNIT_MS[name] / 1000)) ?? "s";
  return `${Math.round(seconds / (UNIT_MS[unit] / 1000))}${unit}`;
}
