import { expect, test } from "vitest";
import { losses } from "./transcript.js";

const before = { exit: 0, next: null, results: [{ id: "a", tags: ["x"] }] };

test("more fields, more items and a value in place of null lose nothing", () => {
  const results = [{ note: "new" }, { id: "b", tags: ["y"], score: 1 }];
  expect(losses(before, { exit: 0, next: "c", results, unread: 0 })).toEqual([]);
});

test.each([
  [{ exit: 2 }, ".exit was 0, and is 2"],
  [{ next: undefined }, ".next was null, and is undefined"],
  [{ results: [] }, ".results had items, and is empty"],
  [{ results: [{ id: null, tags: ["x"] }] }, ".results[].id was string, and is null"],
  [{ results: [{ id: "a", tags: "x" }] }, ".results[].tags was array, and is string"],
])("%j is a loss", (change, loss) => {
  expect(losses(before, { ...before, ...change })).toEqual([loss]);
});
