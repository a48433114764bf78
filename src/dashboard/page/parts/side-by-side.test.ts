import fc from "fast-check";
import { expect, test } from "vitest";
import { sideBySide } from "./side-by-side.js";

test("each column is its whole text", () => {
  const lines = fc.array(fc.constantFrom("a", "b", "c"), { maxLength: 6 });
  const property = fc.property(lines, lines, (left, right) => {
    const rows = sideBySide(left.join("\n"), right.join("\n"));
    expect([rows.flatMap((row) => row.left ?? []), rows.flatMap((row) => row.right ?? [])]).toEqual([left, right]);
  });
  fc.assert(property, { seed: 1 });
});

test("a changed line faces its replacement, and a long unchanged run folds", () => {
  const same = "same\n".repeat(20);
  const rows = sideBySide(`${same}old`, `${same}new`);
  expect([rows[3], rows.at(-1)]).toEqual([{ skipped: 14 }, { left: "old", right: "new", isChanged: true }]);
});
