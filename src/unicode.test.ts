import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { as, testNode } from "../test/support/nodes.js";
import { normalized } from "./unicode.js";

const FORMS = ["NFC", "NFKC", "NFKD"] as const;

// Later planes hold ideographs, tags and private use, none of which is reordered or composed.
const CHARACTERS = Array.from({ length: 0x20000 }, (_, code) => String.fromCodePoint(code));
const MARKS = CHARACTERS.filter((character) => /\p{M}/u.test(character));
const DECOMPOSING = CHARACTERS.filter((character) => character.normalize("NFKD") !== character);
const AWKWARD = [
  ..."ae< \u0301\u0316\u0327\u0334\u0344\u0345\u034f\u0f71\u0f72\u0f73\uff9eか\u1100\u1161\u11a8가\u0b47\u0b3e",
  ..."\u{1611e}\u{1611f}\u{16d63}\u{16d67}\u{113c2}\u{1d165}\u{1d16d}",
  ...["\ud804", "\udc00"],
];

// Record ids and the text index rest on this: what an earlier release derived must be derived again.
test("any mix of marks and letters is normalised as the platform does it", () => {
  const from = (list: string[]) => fc.nat(list.length - 1).map((index) => list[index]);
  const character = fc.oneof(from(AWKWARD), from(AWKWARD), from(MARKS), from(DECOMPOSING));
  const run = fc.tuple(fc.array(character, { minLength: 1, maxLength: 5 }), fc.integer({ min: 1, max: 70 }));
  fc.assert(
    fc.property(fc.array(run, { maxLength: 6 }), (runs) => {
      const text = runs.map(([unit, count]) => unit.join("").repeat(count)).join("");
      return FORMS.every((form) => normalized(text, form) === text.normalize(form));
    }),
    { numRuns: 500 },
  );
});

test("so is every character, and every mark in one run", () => {
  const marks = MARKS.filter((mark) => `\u0345${mark}`.normalize("NFD")[0] !== "\u0345");
  const all = CHARACTERS.join("");
  for (const text of [all, all.normalize("NFKD"), `a${marks.join("")}${marks.toReversed().join("")}`]) {
    for (const form of FORMS) expect(normalized(text, form) === text.normalize(form)).toBe(true);
  }
});

test.each([
  ["accents of two classes", "\u0483\u0316\u059a"],
  ["a vowel that decomposes into two classes", "\u0f73"],
  ["a letter that composes with itself", "\u{16d67}"],
])("no write, query or name has the platform rework a long run of %s", async (_, unit) => {
  const run = `a${unit.repeat(1500)}`;
  const native = String.prototype.normalize;
  let mostChanged = 0;
  const spy = vi.spyOn(String.prototype, "normalize").mockImplementation(function (this: string, form) {
    const result = native.call(this, form);
    let changed = 0;
    for (let place = 0; place < this.length; place++) if (this[place] !== result[place]) changed++;
    mostChanged = Math.max(mostChanged, changed);
    return result;
  });
  onTestFinished(() => spy.mockRestore());

  const node = testNode();
  const { version } = await as(node).stateWrite({ path: "a.md", text: `zebra ${run}` });
  expect((await as(node).recall({ query: run.slice(0, 2000) })).results).toHaveLength(1);
  await as(node).stateWrite({ path: "a.md", text: "plain", base: version });
  const refused = await Promise.allSettled([
    as(node, { agent: run }).remember({ text: "x" }),
    as(node, { session: run }).remember({ text: "x" }),
    as(node).remember({ text: "x", subject: run }),
    as(node).remember({ text: "x", tags: [run] }),
    as(node).stateWrite({ path: run, text: "x" }),
  ]);
  expect(refused.map(({ status }) => status)).toEqual(Array(5).fill("rejected"));
  expect(mostChanged).toBeLessThan(200);
});

test("no other source file normalises text by itself", () => {
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) =>
    /(?<!\.test)\.tsx?$/.test(file),
  );
  expect(sources.filter((file) => /\.normalize\("NF/.test(readFileSync(`src/${file}`, "utf8")))).toEqual([
    "unicode.ts",
  ]);
});
