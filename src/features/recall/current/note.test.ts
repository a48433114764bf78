import fc from "fast-check";
import { expect, test } from "vitest";
import { noteOf } from "./note.js";

const piece = fc.oneof(
  fc.constantFrom("now", "moved", "on", "the", "c#", "user_id", "it's", "café", "東京", "ﬁle", "\u0301", "¨", ".", "-"),
  fc.constantFrom(" ", "\n", "\u00a0", "\u3000", "\ufeff"),
  fc.string({ unit: "grapheme", maxLength: 3 }),
);

test("a note's terms, which come from its whole text, are those of its words, which come piece by piece", () => {
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 40, size: "max" }), (pieces) => {
      const note = noteOf(pieces.join(""), "staging");
      expect([...note.terms]).toEqual([...new Set(note.words().map(({ term }) => term))]);
    }),
    { numRuns: 1000 },
  );
});
