import fc from "fast-check";
import { expect, test } from "vitest";
import { printable, printableJson, style } from "./terminal.js";

const hostile = fc.string({ unit: fc.oneof(fc.constantFrom(..."\x1b[0m\r\n\b\x7f\x9b\u202e\ue000"), fc.string()) });

test("the only control codes that reach a terminal are line breaks, tabs and our own styles", () => {
  const property = fc.property(hostile, (text) => {
    expect(printable(text, true)).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
    expect(printable(style.red(`${text}.`), true)).toBe(`\x1b[31m${printable(`${text}.`)}\x1b[39m`);
    expect(printableJson(text)).not.toMatch(/\p{Cc}|\u202e/u);
    expect(JSON.parse(printableJson(text))).toBe(text);
  });
  fc.assert(property, { seed: 1 });
});

test("other scripts and emoji are left alone", () => {
  const text = "数据库\tمی‌خواهم 👩‍💻\n";
  expect(printable(style.bold(text))).toBe(text);
});
