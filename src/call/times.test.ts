import { expect, test } from "vitest";
import { formatDuration, parseDuration, parseTime } from "./times.js";

test.each([
  ["90s", 90_000],
  ["5m", 300_000],
  ["30D", 2_592_000_000],
  ["1h30m", 5_400_000],
  ["1.5h", 5_400_000],
  ["0s", 0],
])("%s is %i ms", (typed, ms) => {
  expect(parseDuration(typed)).toBe(ms);
  expect(parseDuration(formatDuration(ms))).toBe(ms);
});

test.each(["", "5", "-5m", "5 parsecs", "m", "99999999y"])("%j is no duration", (typed) => {
  expect(parseDuration(typed)).toBeUndefined();
});

test.each([
  "2026-03-14T09:30:00+01:00",
  "2026-03-14 08:30",
  "2026-03-14t08:30:00.000z",
  "2026-03-14T03:00-0530",
  "2026-03-14T10:30+02",
])("%s is 08:30 UTC", (typed) => {
  expect(parseTime(typed)).toBe(Date.UTC(2026, 2, 14, 8, 30));
});

test.each(["2026-02-30", "01/02/2026", "1", "2026-03-14T25:00", "soon"])("%j is no time", (typed) => {
  expect(parseTime(typed)).toBeUndefined();
});

test("a date alone ends with its last millisecond", () => {
  expect(parseTime("2026-03-14", "end")).toBe(Date.UTC(2026, 2, 15) - 1);
});
