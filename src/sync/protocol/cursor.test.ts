import { expect, test } from "vitest";
import { advance, startOf } from "./cursor.js";

const [a, b, c, x] = ["0a", "0b", "0c", "ff"].map((byte) => byte.repeat(32));
const start = startOf("01".repeat(16));
const at = (...ids) => advance(start, start, ids);

test("a batch moves the cursor, and may overlap it", () => {
  expect(advance(at(a), at(a), [b, c])).toEqual(at(a, b, c));
  expect(advance(at(a, b), start, [a, b, c])).toEqual(at(a, b, c));
});

test("a repeated old batch moves nothing", () => {
  expect(advance(at(a, b, c), start, [a])).toEqual(at(a, b, c));
});

test("a batch that leaves a gap is refused", () => {
  expect(advance(at(a), at(a, b), [c])).toBe("gap");
});

test("a batch with another chain at the cursor is refused", () => {
  expect(advance(at(a, b), at(a), [x, c])).toBe("forked");
  expect(advance(at(a, b), at(a), [x])).toBe("forked");
  expect(advance(at(a, b), at(a, x), [c])).toBe("forked");
});
