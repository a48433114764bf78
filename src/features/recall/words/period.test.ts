import { expect, test } from "vitest";
import { periodIn } from "./period.js";

// A Wednesday. The newest record is from the August before.
const calendar = { nowMs: Date.parse("2026-03-11T15:30:00Z"), newestMs: () => Date.parse("2025-08-20") };

test.each([
  ["what broke yesterday?", "2026-03-10", "2026-03-11"],
  ["the day before yesterday", "2026-03-09", "2026-03-10"],
  ["this morning", "2026-03-11", "2026-03-12"],
  ["last week", "2026-03-02", "2026-03-09"],
  ["this month", "2026-03-01", "2026-04-01"],
  ["last year", "2025-01-01", "2026-01-01"],
  ["three months ago", "2025-12-01", "2026-01-01"],
  ["in the last 2 days", "2026-03-09", "2026-03-11T15:30:00.001Z"],
  ["last Wednesday", "2026-03-04", "2026-03-05"],
  ["last Monday", "2026-03-09", "2026-03-10"],
  ["on Sunday", undefined, undefined],
  ["last March", "2025-03-01", "2025-04-01"],
  ["last February", "2026-02-01", "2026-03-01"],
  ["in June", "2025-06-01", "2025-07-01"],
  ["in October", "2024-10-01", "2024-11-01"],
  ["May 2023", "2023-05-01", "2023-06-01"],
  ["the last week of August, 2023", "2023-08-01", "2023-09-01"],
  ["on 7th of July 2023", "2023-07-07", "2023-07-08"],
  ["on Sept. 4, 2022.", "2022-09-04", "2022-09-05"],
  ["on 2025-06-10?", "2025-06-10", "2025-06-11"],
  ["Q4 2024", "2024-10-01", "2025-01-01"],
  ["in 2023", "2023-01-01", "2024-01-01"],
  ["since last week", "2026-03-02", "2026-03-11T15:30:00.001Z"],
  ["may I march on?", undefined, undefined],
  ["RSA 2048 and OPS-2024-05", undefined, undefined],
  ["the last day of the sprint", undefined, undefined],
])("%s", (query, since, until) => {
  const period = periodIn(query, calendar);
  expect([period?.since, period?.until]).toEqual([since && Date.parse(since), until && Date.parse(until)]);
});
